// SPDX-License-Identifier: GPL-2.0
/*
 * A thread inherits the events that its creator has at that moment. So a thread that is forked
 * during the attach may have none, some or all, and perf has no call that says which. Each thread
 * therefore gets one more event, last of all: the sentinel, which records context switches. A
 * thread that appears in the sentinel's records has inherited everything. Any other thread gets
 * the events itself, and the records of an event that it then has twice are left out of the file.
 */
#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "host/perf_open.h"
#include "host/procfs.h"
#include "host/sysfs.h"
#include "record/perf/attach.h"
#include "record/perf/synthesize.h"

/* A listing of /proc can miss a thread when another exits. */
#define CLEAN_SCANS 2
#define MAX_SCANS 200

#define FIRST_RUN_WAIT_MS 100
#define SETTLE_NS (250 * NSEC_PER_MSEC)

/* For the file, the listing of /proc and so on. */
#define EXTRA_DESCRIPTORS 32

struct attach {
	struct evlist *evlist;
	struct evsel *sentinel; /* NULL where nothing is inherited */
	GHashTable *processes; /* pids */
	GHashTable *attached; /* tids */
	GHashTable *synthesized; /* pids */
	unsigned int opened;
	unsigned int forbidden; /* descendants' threads */
	uint64_t settle_end;
};

/* With --children, a descendant that has yet to get the events may fork at any moment. */
static GArray *list_threads(const struct attach *attach)
{
	g_autoptr(GArray) present = target_processes(attach->evlist->target);
	GArray *tids = array_of(pid_t);
	GHashTableIter iter;
	void *pid;

	array_for_each(const pid_t, id, present)
		g_hash_table_add(attach->processes, GINT_TO_POINTER(*id));
	g_hash_table_iter_init(&iter, attach->processes);
	while (g_hash_table_iter_next(&iter, &pid, NULL)) {
		g_autoptr(GArray) own = procfs_threads(GPOINTER_TO_INT(pid));

		g_array_append_vals(tids, own->data, own->len);
	}
	return tids;
}

static int check_descriptors(const struct attach *attach, unsigned int threads)
{
	const struct evlist *evlist = attach->evlist;
	const uint64_t cpus = evlist->target->online->len;
	const uint64_t each =
		(evlist->evsels->len + !!attach->sentinel) * cpus + evlist->counters.members->len;
	const uint64_t needed = threads * each + MMAP_KINDS * cpus + EXTRA_DESCRIPTORS;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || needed <= limit.rlim_cur)
		return 0;

	note("cannot attach: %u threads on %" PRIu64 " CPUs take about %" PRIu64
	     " descriptors, and the limit is %" PRIu64,
	     threads, cpus, needed, (uint64_t)limit.rlim_cur);
	suggest("a higher 'ulimit -Hn', fewer events, -t for some of the threads, or -a");
	return -EMFILE;
}

static bool is_forbidden(pid_t tid)
{
	return perf_open_was_denied(
		perf_open_try(perf_dummy_attr(), (struct scope){ .pid = tid }, -1));
}

static int explain_forbidden(pid_t tid)
{
	note("cannot attach to %d: it is another user's, or has changed its privileges", tid);
	suggest("sudo markrec");
	return -EACCES;
}

static bool is_attached(const struct attach *attach, pid_t tid)
{
	return g_hash_table_contains(attach->attached, GINT_TO_POINTER(tid));
}

/* A thread that has exited needs nothing. */
static int open_thread(struct attach *attach, pid_t tid)
{
	const struct scope scope = { .pid = tid };
	int err;

	g_hash_table_add(attach->attached, GINT_TO_POINTER(tid));
	/* A thread that is asleep has had no switch by the time of its first wake-up. */
	if (attach->evlist->drain.wakeup_filter)
		wakeup_filter_see_switch(attach->evlist->drain.wakeup_filter, (uint32_t)tid);
	err = evlist_open(attach->evlist, scope);
	if (!err && attach->sentinel)
		err = evlist_open_evsel(attach->evlist, attach->sentinel, scope);
	attach->opened += !err;
	return err == -ESRCH ? 0 : err;
}

static void sentinel_create(struct attach *attach)
{
	struct perf_event_attr attr = perf_dummy_attr();

	attr.context_switch = 1;
	attr.inherit = 1;
	attach->sentinel = evsel_new(EVSEL_SENTINEL, "perf events", attr);
	attach->evlist->drain.sentinel_tids = attach->attached;
	attach->evlist->drain.processes = attach->processes;
}

static bool was_asked_for(const struct target *target, pid_t tid)
{
	return target->kind == TARGET_THREADS ||
	       number_list_has(target->options->ids, procfs_process_of(tid));
}

static int open_present_thread(struct attach *attach, pid_t tid)
{
	if (!is_forbidden(tid))
		return open_thread(attach, tid);
	attach->forbidden++;
	return was_asked_for(attach->evlist->target, tid) ? explain_forbidden(tid) : 0;
}

static int open_present_threads(struct attach *attach)
{
	struct evlist *evlist = attach->evlist;
	g_autoptr(GArray) tids = NULL;
	int err;

	if (evlist->target->kind == TARGET_PROCESSES)
		sentinel_create(attach);

	/* None of these threads has inherited anything, since nothing is open yet. */
	tids = attach->sentinel ? list_threads(attach) : g_array_ref(evlist->target->options->ids);
	err = check_descriptors(attach, tids->len);
	for (unsigned int i = 0; i < tids->len && !err; i++) {
		const pid_t tid = *array_at(pid_t, tids, i);

		if (!is_attached(attach, tid))
			err = open_present_thread(attach, tid);
		evlist_drain(evlist);
	}
	if (!err && !attach->opened)
		return fail(-ESRCH, "cannot use %s: the target has exited",
			    evlist->target->options->option);
	return err;
}

void attach_free(struct attach *attach)
{
	if (!attach)
		return;

	if (attach->sentinel)
		evsel_free(attach->sentinel);
	g_hash_table_unref(attach->processes);
	g_hash_table_unref(attach->attached);
	g_hash_table_unref(attach->synthesized);
	g_free(attach);
}

/* The sentinel has no record of a thread until the thread has been on a CPU. */
static void await_sentinel(struct attach *attach, pid_t tid)
{
	for (int ms = 0; ms < FIRST_RUN_WAIT_MS && procfs_has_never_run(tid); ms++) {
		g_usleep(G_TIME_SPAN_MILLISECOND);
		evlist_drain(attach->evlist);
	}
	evlist_drain(attach->evlist);
}

/* Returns how many threads lacked the events, or an error. */
static int scan(struct attach *attach)
{
	struct drain *drain = &attach->evlist->drain;
	g_autoptr(GArray) tids = list_threads(attach);
	int found = 0, err;

	evlist_drain(attach->evlist);
	array_for_each(const pid_t, tid, tids) {
		if (!is_attached(attach, *tid))
			await_sentinel(attach, *tid);
		/* perf stops following a child that execs a setuid file in any case. */
		if (is_attached(attach, *tid) || is_forbidden(*tid))
			continue;

		if (!drain->duplicates)
			drain->duplicates = duplicates_new();
		err = open_thread(attach, *tid);
		if (err)
			return err;
		found++;
	}
	return found;
}

static int open_late_threads(struct attach *attach)
{
	int clean = attach->sentinel ? 0 : CLEAN_SCANS;

	for (int scans = 0; clean < CLEAN_SCANS && scans < MAX_SCANS; scans++) {
		const int found = scan(attach);

		if (found < 0)
			return found;
		clean = found ? 0 : clean + 1;
	}
	if (clean < CLEAN_SCANS) {
		note("threads come and go faster than markrec can attach to them: some may be missing");
		suggest("-a or -G, which need no attach");
	}
	attach->settle_end = clock_perf_now() + SETTLE_NS;
	return 0;
}

/* A task that joins a cgroup later brings its mappings, so for CPUs this takes every process. */
static void synthesize_target(const struct attach *attach)
{
	struct evlist *evlist = attach->evlist;
	g_autoptr(GArray) pids = evlist->target->kind == TARGET_CPUS ?
					 procfs_processes() :
					 target_processes(evlist->target);

	array_for_each(const pid_t, pid, pids) {
		if (g_hash_table_add(attach->synthesized, GINT_TO_POINTER(*pid))) {
			synthesize_process(evlist->drain.writer, evlist->drain.files, *pid,
					   evlist->sideband->attr.mmap_data);
			evlist_drain(evlist);
		}
	}
}

static void note_left_out(const struct attach *attach)
{
	const struct target *target = attach->evlist->target;
	g_autoptr(GArray) descendants = NULL;
	unsigned int missing = 0;

	if (attach->forbidden) {
		note("--children leaves out %u threads that are another user's, or have changed their privileges",
		     attach->forbidden);
		suggest("sudo markrec");
	}
	if (target->kind != TARGET_PROCESSES || target->options->with_children)
		return;

	descendants = procfs_descendants(target->options->ids);
	evlist_drain(attach->evlist);
	array_for_each(const pid_t, pid, descendants)
		missing += !g_hash_table_contains(attach->processes, GINT_TO_POINTER(*pid));
	if (missing) {
		note("-p leaves out the %u descendant%s that the target has already", missing,
		     missing == 1 ? "" : "s");
		suggest("--children");
	}
}

int attach_start(struct attach **result, struct evlist *evlist)
{
	struct attach *attach = g_new0(struct attach, 1);
	int err;

	*result = attach;
	attach->evlist = evlist;
	attach->processes = g_hash_table_new(NULL, NULL);
	attach->attached = g_hash_table_new(NULL, NULL);
	attach->synthesized = g_hash_table_new(NULL, NULL);

	evlist->drain.from = UINT64_MAX;
	if (evlist->target->kind == TARGET_CPUS)
		err = evlist_open(evlist, target_scope(evlist->target));
	else
		err = open_present_threads(attach) ?: open_late_threads(attach);
	/* Synthesize after the events are open, so that no change falls between the two. */
	if (!err) {
		synthesize_target(attach);
		note_left_out(attach);
	}
	evlist->drain.from = clock_perf_now();
	return err;
}

int attach_update(struct attach *attach)
{
	struct drain *drain = &attach->evlist->drain;
	int found;

	if (!drain->sentinel_tids)
		return 0;

	found = scan(attach);
	if (found > 0)
		synthesize_target(attach);
	if (found < 0 || clock_perf_now() < attach->settle_end)
		return MIN(found, 0);

	drain->sentinel_tids = NULL;
	drain->processes = NULL;
	return evsel_close(attach->sentinel, NULL);
}
