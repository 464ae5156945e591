// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "record/perf/evlist.h"
#include "record/shm/attacher.h"
#include "record/shm/missing.h"
#include "record/shm/rings_v1.h"
#include "record/shm/transport.h"

/* The longest backlog that one thread may have. */
#define DEFAULT_SIZE (16 << 20)

#define BUSY_SLEEP_MS 1
#define IDLE_SLEEP_MS 10

/* After a pass that found this many markers, there are surely more. */
#define FLOOD_MARKERS 8192

#define SWEEP_NS (250 * NSEC_PER_MSEC)

/* Bounds a pass, for a program that connects without end. Above the socket's backlog. */
#define MAX_BATCHES 2048

struct shm_transport {
	struct marker_source source;
	const struct record_options *options;
	enum shm_role role;
	struct evlist *evlist;
	struct listener listener;
	struct arenas arenas;
	struct rings_v1 old;
	struct attacher *attacher;
	uint64_t accepted_until; /* all that was sent before this has been admitted */
	uint64_t swept_at;
	int sleep_ms; /* writers make no system call to wake the recorder, so it polls */
	uint64_t admitted;
	uint64_t refused;
};

static struct shm_transport *transport_of(struct marker_source *source)
{
	return (struct shm_transport *)source;
}

static bool is_launch(const struct shm_transport *transport)
{
	return transport->options->target.kind == TARGET_COMMAND;
}

static uint32_t chunks_for(size_t size)
{
	const size_t chunks =
		((size ? size : DEFAULT_SIZE) + RING_CHUNK_SIZE - 1) / RING_CHUNK_SIZE;

	if (chunks < RING_MIN_CHUNKS)
		note("using rings of %u KiB, the smallest",
		     RING_MIN_CHUNKS * RING_CHUNK_SIZE >> 10);
	return (uint32_t)CLAMP(chunks, RING_MIN_CHUNKS, RING_MAX_CHUNKS);
}

static void source_free(struct marker_source *source)
{
	struct shm_transport *transport = transport_of(source);
	struct tasks *tasks = transport->arenas.context.tasks;

	listener_close(&transport->listener);
	g_clear_pointer(&transport->attacher, attacher_free);
	rings_v1_release(&transport->old);
	arenas_release(&transport->arenas);
	g_clear_pointer(&tasks, tasks_free);
	g_free(transport);
}

/* Another user can connect to root's socket, and so must be in perf's records of the target. */
static bool is_welcome(struct shm_transport *transport, const struct ring_request *request)
{
	struct tasks *tasks = transport->arenas.context.tasks;

	if (!request->pid || (!request->is_own_user && request->hello.version == RING_VERSION))
		return false;
	if (is_launch(transport) && request->is_own_user)
		return true;
	if (!tasks_watch_process(tasks, request->pid) && transport->options->target.cgroup &&
	    request->fd >= 0)
		tasks_add_target(tasks);
	return tasks_watch_process(tasks, request->pid) ||
	       (transport->role == SHM_WITHOUT_PERF &&
		tasks_is_own_descendant(tasks, request->pid));
}

static void turn_away(struct shm_transport *transport, const struct ring_request *request)
{
	/* Only a launched program's tree is told exactly whether it is wanted. */
	transport->refused += is_launch(transport);
	if (request->fd >= 0 && request->hello.version == ARENA_VERSION)
		arenas_decline(request);
	else if (request->fd >= 0)
		close(request->fd);
}

static void admit(struct shm_transport *transport, const struct ring_request *request)
{
	struct process *process = tasks_process(transport->arenas.context.tasks, request->pid);
	struct header *header = transport->source.out.header;
	int err = request->fd;

	if (err >= 0 && request->hello.version == RING_VERSION)
		err = rings_v1_admit(&transport->old, request, transport->accepted_until);
	else if (err >= 0)
		err = arenas_admit(&transport->arenas, request, transport->accepted_until);
	attacher_see_arena(process);

	transport->admitted += !err;
	/* Under the module an arena is seldom needed. */
	if (err && transport->role == SHM_STANDBY)
		return;
	if (err == -ENOMEM) {
		missing_add(header, process,
			    "a smaller --ring-size, or a higher 'ulimit -v' or vm.max_map_count",
			    "markrec had no address space left for its rings");
	} else if (err == -EMFILE) {
		missing_add(header, process, "a higher 'ulimit -Hn'",
			    "markrec had no descriptor left for its rings");
	} else if (err) {
		transport->refused++;
		missing_add(header, process, NULL, "it sent rings that were not valid");
	}
}

static void accept_requests(struct shm_transport *transport)
{
	g_autoptr(GArray) requests = array_of(struct ring_request);
	const uint64_t now = clock_perf_now();
	bool more = true;

	for (int batch = 0; more && batch < MAX_BATCHES; batch++) {
		more = listener_collect(&transport->listener, g_array_set_size(requests, 0));
		/* perf's records of the senders came before their requests. */
		if (requests->len)
			evlist_drain(transport->evlist);
		array_for_each(const struct ring_request, request, requests) {
			if (is_welcome(transport, request))
				admit(transport, request);
			else
				turn_away(transport, request);
		}
	}
	if (!more)
		transport->accepted_until = now;
}

static void refresh(void *transport)
{
	evlist_drain(((struct shm_transport *)transport)->evlist);
}

static void refresh_all(void *transport)
{
	refresh(transport);
	accept_requests(transport);
}

/* The mapping of a ring or an arena is not for the file. */
static bool see_record(void *context, const struct perf_event_header *record)
{
	const struct mmap2_record *mapping = (const void *)record;
	struct shm_transport *transport = context;

	tasks_see(transport->arenas.context.tasks, record);
	if (record->type != PERF_RECORD_MMAP2)
		return false;
	if (rings_v1_see_mapping(&transport->old, mapping) ||
	    g_str_has_prefix(mapping->path, "/memfd:" ARENA_NAME) ||
	    g_str_has_prefix(mapping->path, ARENA_DIRECTORY "/" ARENA_NAME))
		return true;
	attacher_see_mapping(transport->attacher, mapping);
	return false;
}

static int source_open(struct marker_source *source, struct evlist *evlist)
{
	struct shm_transport *transport = transport_of(source);

	transport->evlist = evlist;
	transport->arenas.context.tasks = tasks_new(evlist->target);
	transport->attacher =
		attacher_new(&transport->arenas, evlist->target, transport->options->forces_attach);
	evlist->drain.see_record = see_record;
	evlist->drain.record_context = transport;
	return 0;
}

static void source_start(struct marker_source *source)
{
	struct shm_transport *transport = transport_of(source);
	const struct target *target = transport->evlist->target;

	if (is_launch(transport)) {
		listener_add_root(&transport->listener, getpid());
		return;
	}
	for (unsigned int i = 0; target->kind == TARGET_PROCESSES && i < target->options->ids->len;
	     i++)
		listener_add_root(&transport->listener, *array_at(pid_t, target->options->ids, i));
	attacher_start(transport->attacher);
}

static void source_drain(struct marker_source *source)
{
	struct shm_transport *transport = transport_of(source);
	struct arena_context *context = &transport->arenas.context;
	const uint64_t before = source->out.written;
	bool sweeps, is_busy;
	uint64_t now;

	accept_requests(transport);
	now = clock_perf_now();
	sweeps = now - transport->swept_at >= SWEEP_NS;
	tsc_clock_tick(&context->output.clock);
	if (sweeps)
		rings_v1_find_orphans(&transport->old);
	rings_v1_drain(&transport->old, &context->output, context->tasks, now, false);
	is_busy = arenas_drain(&transport->arenas, now, sweeps);
	is_busy |= attacher_update(transport->attacher, now, sweeps);
	if (sweeps) {
		tasks_sweep(context->tasks, transport->swept_at);
		transport->swept_at = now;
	}

	if (source->out.written - before >= FLOOD_MARKERS)
		transport->sleep_ms = 0;
	else if (is_busy || source->out.written != before)
		transport->sleep_ms = BUSY_SLEEP_MS;
	else
		transport->sleep_ms = MIN(transport->sleep_ms + 1, IDLE_SLEEP_MS);
}

static void source_add_fds(struct marker_source *source, struct poll_set *polls)
{
	poll_set_limit(polls, transport_of(source)->sleep_ms);
}

/* Drains first, so that the change applies only to later markers. */
static void source_pause(struct marker_source *source, bool paused)
{
	source_drain(source);
	transport_of(source)->arenas.context.output.paused = paused;
}

static uint64_t source_watermark(struct marker_source *source)
{
	const struct shm_transport *transport = transport_of(source);
	const uint64_t current = arenas_watermark(&transport->arenas);
	const uint64_t old = rings_v1_watermark(&transport->old);

	return MIN(transport->accepted_until, MIN(current, old));
}

static bool source_has_tasks(struct marker_source *source)
{
	struct shm_transport *transport = transport_of(source);

	accept_requests(transport);
	return rings_v1_find_orphans(&transport->old) || arenas_are_in_use(&transport->arenas);
}

static void source_stop(struct marker_source *source)
{
	struct shm_transport *transport = transport_of(source);

	/* The attacher knows the programs that it has served by the pulse, so that stops last. */
	refresh_all(transport);
	attacher_stop(transport->attacher);
	listener_stop(&transport->listener);
	arenas_stop(&transport->arenas);
}

static void explain_ringless(uint64_t count, int reason)
{
	const char *why = g_strerror(reason), *remedy = NULL;

	if (!count)
		return;
	if (reason == ENOSPC) {
		why = "the other threads and forks of its process had taken them all";
	} else if (reason == EPERM) {
		why = "the program started under a seccomp filter that markrec is not under";
	} else if (reason == EACCES || reason == ENOENT) {
		why = "the program had changed its user or its root directory";
		remedy = "a program that is linked with this libperfmark, or --transport=kernel";
	} else if (reason == ENOMEM || reason == EFBIG) {
		remedy = "a smaller --ring-size, or higher limits (ulimit -v, -f)";
	} else if (reason == EDEADLK) {
		why = "signal handlers interrupted markers, or jumped out of them, more than three deep";
	} else if (reason == ECHILD) {
		why = "they came from a child of vfork()";
	}
	note("%" PRIu64 " markers were lost because their thread had no ring: %s", count, why);
	if (remedy)
		suggest("%s", remedy);
}

/* Programs count these in the status file, when they have nothing else to count in. */
static void add_unconnected_loss(struct shm_transport *transport)
{
	struct ring_status status;

	runtime_dir_read(&transport->listener.dir, &status, sizeof(status));
	if (status.lost)
		marker_writer_add_lost(&transport->source.out,
				       &(struct marker_origin){ .time = clock_perf_now() },
				       status.lost);
	explain_ringless(status.lost, status.lost_error);
}

static void explain_silence(const struct shm_transport *transport)
{
	const bool has_none = transport->role != SHM_STANDBY && !transport->admitted;

	if (transport->source.out.header->missing_count || (has_none && is_launch(transport))) {
		note("no program sent a marker: it must use libperfmark, and be able to reach markrec");
	} else if (has_none && !attacher_has_found_any(transport->attacher)) {
		note("markrec found libperfmark in no process of the target");
		suggest("--span, which needs no library");
	}
}

static void explain(const struct shm_transport *transport, const struct record_totals *totals)
{
	const struct marker_writer *out = &transport->source.out;
	const uint64_t untranslated =
		transport->arenas.context.untranslated + transport->old.untranslated;

	explain_ringless(transport->arenas.ringless[ARENA_LOSS_FULL], ENOSPC);
	explain_ringless(transport->arenas.ringless[ARENA_LOSS_NESTED], EDEADLK);
	explain_ringless(transport->arenas.ringless[ARENA_LOSS_VFORK], ECHILD);
	if (transport->refused)
		note("refused %" PRIu64 " rings, which were another user's or not valid",
		     transport->refused);
	if (untranslated)
		note("%" PRIu64
		     " threads could not be identified: they have their process's id, or their own pid namespace's",
		     untranslated);
	if (transport->role == SHM_STANDBY && out->written)
		note("%" PRIu64
		     " markers came over rings, without stacks or counters, since their program could not reach " PERFMARK_DEVICE,
		     out->written);

	if (!totals->markers.written && !out->written && !out->lost && !transport->options->probes)
		explain_silence(transport);
}

static void source_finish(struct marker_source *source, struct record_totals *totals)
{
	struct shm_transport *transport = transport_of(source);
	struct arena_context *context = &transport->arenas.context;

	tsc_clock_tick(&context->output.clock);
	rings_v1_drain(&transport->old, &context->output, context->tasks, clock_perf_now(), true);
	arenas_finish(&transport->arenas);
	add_unconnected_loss(transport);
	explain(transport, totals);

	if (transport->arenas.has_overflowed || transport->old.has_overflowed)
		totals->marker_ring_size = (size_t)transport->old.chunks * RING_CHUNK_SIZE;
	totals->knows_only_senders = transport->role == SHM_WITHOUT_PERF;
	totals->markers_emitted += source->out.written + source->out.lost;
}

static const struct marker_source_ops ops = {
	.open = source_open,
	.start = source_start,
	.add_fds = source_add_fds,
	.drain = source_drain,
	.watermark = source_watermark,
	.pause = source_pause,
	.has_tasks = source_has_tasks,
	.stop = source_stop,
	.finish = source_finish,
	.free = source_free,
};

static uint32_t flags_for(const struct target_options *target, enum shm_role role)
{
	return (role == SHM_STANDBY ? ARENA_STANDBY : 0) |
	       (role == SHM_WITHOUT_PERF ? ARENA_WITHOUT_PERF : 0) |
	       (target->kind == TARGET_CPUS ? ARENA_EVERYONE : 0);
}

int shm_transport_new(struct marker_source **result, const struct record_options *options,
		      enum shm_role role)
{
	/* Beside the module, the size is that of the module's rings. */
	const uint32_t chunks = chunks_for(role == SHM_STANDBY ? 0 : options->marker_ring_size);
	struct shm_transport *transport = g_new0(struct shm_transport, 1);
	struct arena_context *context = &transport->arenas.context;
	int err;

	*result = &transport->source;
	transport->source.ops = &ops;
	transport->options = options;
	transport->role = role;
	transport->sleep_ms = BUSY_SLEEP_MS;
	transport->accepted_until = clock_perf_now();
	rings_v1_init(&transport->old, chunks);
	arenas_init(&transport->arenas, (size_t)chunks * RING_CHUNK_SIZE,
		    tsc_clock_is_usable() ? RING_CLOCK_COUNTER : RING_CLOCK_MONOTONIC,
		    flags_for(&options->target, role));
	context->output.markers = &transport->source.out;
	context->output.cpus = options->target.cpus;
	context->output.writes_names = role == SHM_WITHOUT_PERF;
	context->refresh = refresh;
	context->refresh_all = refresh_all;
	context->data = transport;

	err = listener_open(&transport->listener, &context->terms, chunks);
	/* Release 0.1 knows only the environment, and would not know to stand by. */
	if (role != SHM_STANDBY && (is_launch(transport) || options->target.kind == TARGET_CPUS)) {
		transport->source.env_name = RING_ENVIRONMENT;
		transport->source.env_value = err ? "" : transport->listener.dir.path;
	}
	/* With perf's records, offers can still reach the programs. */
	return role == SHM_WITHOUT_PERF ? err : 0;
}
