// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "host/procfs.h"
#include "host/tracefs.h"
#include "record/perf/evlist.h"
#include "record/probes/hit_queue.h"
#include "record/probes/pairing.h"
#include "record/probes/plan.h"
#include "record/probes/probes.h"
#include "record/probes/uprobe_group.h"

/* A gate learns of a probe's marker only from the rings. */
#define GATED_POLL_MS 1

/* Above this mean share of an instance, the summary says that the spans measure their probes. */
#define COSTLY_PERCENT 10

struct probe_event {
	struct evsel *evsel; /* the evlist owns it */
	const struct probe *tracepoint; /* NULL for uprobes */
};

/* What follows a struct sample_head. */
struct sample_tail {
	uint64_t period;
	uint32_t raw_size;
	uint16_t common_type; /* the raw data starts here */
};

struct probes {
	struct marker_source source;
	const struct record_options *options;
	struct plan plan;
	struct uprobe_group *group; /* NULL without uprobes */
	const struct evlist *evlist;
	GArray *events; /* struct probe_event */
	struct hit_queue queue;
	struct pairing *pairing;
	uint32_t own_pid;
	bool has_global_pids;
	uint64_t outside_hits;
	uint64_t paused_at; /* or 0 */
};

static int add_event(struct probes *probes, struct evlist *evlist, const char *name,
		     const struct probe *tracepoint)
{
	/* Without its period, a hit that stands for N, as sched_stat_runtime's do, is N samples. */
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.sample_period = 1,
					.sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW };
	uint64_t id;
	char *format = tracefs_format(name, &id);
	struct evsel *evsel;

	if (!format)
		return fail(-ENOENT, "cannot read the format of %s", name);
	attr.config = id;
	evsel = evlist_add_markers(evlist, name, attr, &probes->source);
	evsel->format = format;
	/* markrec may call a probed function for each hit, which would then never end. */
	if (evlist->target->kind == TARGET_CPUS && probes->has_global_pids)
		evsel->filter = g_strdup_printf("common_pid != %u", probes->own_pid);
	g_array_append_vals(probes->events, &(struct probe_event){ evsel, tracepoint }, 1);
	return 0;
}

/*
 * The kernel keeps a breakpoint only in processes that some event was opened for. But it swaps the
 * inherited events of two related tasks at a context switch, so that one's exit takes away the
 * other's breakpoints, and no loss is counted. An event on all tasks keeps them everywhere.
 */
static int open_uprobes(struct probes *probes, struct evlist *evlist)
{
	const bool is_inherited = evlist->target->kind != TARGET_THREADS;
	int err = uprobe_group_define(probes->group, probes->plan.uprobes);

	if (!err)
		err = uprobe_group_arm(probes->group, probes->plan.uprobes,
				       is_inherited ? SCOPE_ALL_TASKS : SCOPE_SELF,
				       *array_at(int, evlist->target->online, 0));
	pointers_for_each(const char, name, uprobe_group_events(probes->group))
		err = err ?: add_event(probes, evlist, name, NULL);
	if (!err && is_inherited)
		note("set %u uprobe%s; any other process that runs the probed code traps there too, unrecorded",
		     probes->plan.uprobes->len, probes->plan.uprobes->len == 1 ? "" : "s");
	return err;
}

static int probes_open(struct marker_source *source, struct evlist *evlist)
{
	struct probes *probes = (struct probes *)source;
	int err = probes->group ? open_uprobes(probes, evlist) : 0;

	probes->evlist = evlist;
	pointers_for_each(const struct probe, probe, probes->plan.tracepoints)
		err = err ?: add_event(probes, evlist, probe->tracepoint, probe);
	return err;
}

static void probes_take_sample(struct marker_source *source, const struct sample_head *sample)
{
	struct probes *probes = (struct probes *)source;

	/* All the tasks outside a pid namespace have tid 0, so their hits would pair with each other. */
	if (!sample->tid && !probes->has_global_pids)
		probes->outside_hits++;
	else if (sample->pid != probes->own_pid)
		hit_queue_add(&probes->queue, sample);
}

/* Returns false for the uprobe that another markrec has passed, to time it. */
static bool decode_uprobe(const GPtrArray *uprobes, struct hit *hit)
{
	const size_t at = ((const struct probe *)uprobes->pdata[0])->fields_at;
	struct uprobe_head head;

	if (at + sizeof(head) > hit->raw_size)
		return false;
	memcpy(&head, hit->raw + at, sizeof(head));
	if (head.index >= uprobes->len)
		return false;
	hit->probe = uprobes->pdata[head.index];
	hit->stack_pointer = head.stack_pointer;
	hit->return_address = head.return_address;
	return true;
}

static void take_in_order(void *context, const struct sample_head *sample)
{
	const struct sample_tail *tail = (const void *)(sample + 1);
	const bool is_user =
		(sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
	const struct probes *probes = context;
	struct hit hit = {
		.origin = { sample->pid, sample->tid, sample->cpu, sample->time },
		.address = is_user ? sample->ip : 0,
		.raw_size = tail->raw_size,
		.raw = (const uint8_t *)tail + offsetof(struct sample_tail, common_type),
	};

	array_for_each(const struct probe_event, event, probes->events) {
		if (event->evsel->attr.config != tail->common_type)
			continue;
		hit.probe = event->tracepoint;
		if (hit.probe || decode_uprobe(probes->plan.uprobes, &hit))
			pairing_take(probes->pairing, &hit);
		return;
	}
}

static void probes_see_loss(struct marker_source *source, uint64_t from, uint64_t until)
{
	pairing_see_loss(((struct probes *)source)->pairing, from, until);
}

static void probes_add_fds(struct marker_source *source, struct poll_set *polls)
{
	if (source->out.tap.see)
		poll_set_limit(polls, GATED_POLL_MS);
}

static uint64_t probes_watermark(struct marker_source *source)
{
	return ((struct probes *)source)->evlist->drain.complete_until;
}

static void probes_drain(struct marker_source *source)
{
	struct probes *probes = (struct probes *)source;

	hit_queue_flush(&probes->queue, probes_watermark(source), take_in_order, probes);
}

/* The events stop and start one by one, and a span across the pause may lack any of its hits. */
static void probes_pause(struct marker_source *source, bool paused)
{
	struct probes *probes = (struct probes *)source;
	const uint64_t before = clock_perf_now();

	if (paused == (probes->paused_at != 0))
		return;
	array_for_each(const struct probe_event, event, probes->events)
		evsel_switch(event->evsel, !paused);
	probes_see_loss(source, paused ? before : probes->paused_at, clock_perf_now());
	probes->paused_at = paused ? before : 0;
}

static void note_spec(const struct probes *probes, const struct probe_spec *spec,
		      const struct probe_tally *tally)
{
	const uint64_t trap_ns = probes->group ? uprobe_group_trap_ns(probes->group) : 0;
	const double share =
		100 * (double)trap_ns * tally->traps_per_ns / (double)MAX(tally->complete, 1);

	if (!tally->begins)
		note("%s was never hit", spec->option);
	if (tally->too_deep)
		note("%s: %" PRIu64 " calls were left out, since they were nested over %d deep",
		     spec->option, tally->too_deep, MAX_PROBE_DEPTH);
	if (share < COSTLY_PERCENT)
		return;
	note("%s: about %.0f%% of a typical instance is the cost of the uprobes, at %.1f us a hit",
	     spec->option, MIN(share, 100), (double)trap_ns / NSEC_PER_USEC);
	suggest("a span that takes longer, with fewer probes inside it");
}

/* A lost hit counts as one marker, though it might have given several, or none. */
static void probes_finish(struct marker_source *source, struct record_totals *totals)
{
	struct probes *probes = (struct probes *)source;

	probes_drain(source);
	array_for_each(const struct probe_event, event, probes->events) {
		source->out.lost += event->evsel->lost;
		if (event->evsel->lost)
			totals->marker_ring_size = probes->evlist->mmaps.sizes[MMAP_MARKERS];
	}
	if (probes->outside_hits) {
		note("%" PRIu64
		     " hits of probes were left out, since their tasks are outside this pid namespace",
		     probes->outside_hits);
		suggest("markrec on the host");
	}
	totals->markers_emitted += source->out.written + source->out.lost;
	for (unsigned int i = 0; i < probes->options->probes->len; i++)
		note_spec(probes, g_ptr_array_index(probes->options->probes, i),
			  pairing_tally(probes->pairing, i));
}

static void probes_free(struct marker_source *source)
{
	struct probes *probes = (struct probes *)source;

	array_for_each(const struct probe_event, event, probes->events)
		evsel_close(event->evsel, NULL);
	uprobe_group_free(probes->group);
	pairing_free(probes->pairing);
	hit_queue_release(&probes->queue);
	g_array_unref(probes->events);
	plan_release(&probes->plan);
	g_free(probes);
}

/* Only the library can switch a thread's events from inside the thread. */
static int check_gates(const struct probes *probes)
{
	pointers_for_each(const struct probe_span, span, probes->plan.spans) {
		if (span->spec->shape == SHAPE_MARK ||
		    !(gate_match(&probes->options->gates, PERFMARK_KIND_BEGIN, span->name,
				 span->name_len) &
		      GATE_SPAN))
			continue;
		note("--only-in cannot follow %s: it needs spans that the program marks itself",
		     span->spec->option);
		suggest("--keep-slow, or --start-on and --stop-on");
		return -EINVAL;
	}
	return 0;
}

static int check_privilege(struct probes *probes)
{
	const struct probe *first;

	if (!probes->plan.uprobes->len)
		return 0;
	first = g_ptr_array_index(probes->plan.uprobes, 0);
	return uprobe_group_open(&probes->group,
				 array_at(struct action, first->actions, 0)->span->spec->option);
}

int probes_new(GPtrArray *sources, const struct record_options *options,
	       const struct target *target)
{
	static const struct marker_source_ops ops = {
		.open = probes_open,
		.take_sample = probes_take_sample,
		.see_loss = probes_see_loss,
		.add_fds = probes_add_fds,
		.drain = probes_drain,
		.watermark = probes_watermark,
		.pause = probes_pause,
		.finish = probes_finish,
		.free = probes_free,
	};
	struct probes *probes = g_new0(struct probes, 1);
	int err;

	probes->source.ops = &ops;
	probes->options = options;
	probes->events = array_of(struct probe_event);
	probes->pairing = pairing_new(&probes->source.out, target->kind != TARGET_COMMAND);
	probes->own_pid = (uint32_t)getpid();
	probes->has_global_pids = procfs_has_global_pids();
	hit_queue_init(&probes->queue);
	g_ptr_array_add(sources, probes);

	err = plan_make(&probes->plan, options, target);
	if (!err)
		err = check_gates(probes);
	if (!err)
		err = check_privilege(probes);
	return err || perf_open_is_allowed() ? err : -EACCES;
}
