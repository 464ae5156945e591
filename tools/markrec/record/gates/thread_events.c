// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "host/perf_open.h"
#include "host/procfs.h"
#include "record/gates/thread_events.h"

#define RING_SIZE (64 << 10)
#define RING_SIZE_FOR_STACK_COPIES (1 << 20)
#define COST_TRIALS 16

/* Bounds the rings that short threads leave behind while the output blocks. */
#define MAX_ARRIVALS 1024

struct thread_group {
	struct perf_mmap ring; /* its descriptor is the leader's */
	pid_t pid;
	uint64_t id;
	_Atomic bool is_dropped;
};

static struct thread_group *thread_at(const struct thread_events *set, unsigned int index)
{
	return g_ptr_array_index(set->threads, index);
}

static void thread_free(void *data)
{
	struct thread_group *thread = data;

	perf_mmap_unmap(&thread->ring);
	close(thread->ring.fd);
	g_free(thread);
}

void thread_events_init(struct thread_events *set, struct evlist *evlist,
			const struct record_options *options, GMutex *lock)
{
	const size_t usual = options->sampling.stack_copy ? RING_SIZE_FOR_STACK_COPIES : RING_SIZE;

	*set = (struct thread_events){
		.evlist = evlist,
		.lock = lock,
		.arrivals = g_ptr_array_new_with_free_func(thread_free),
		.threads = g_ptr_array_new_with_free_func(thread_free),
		.ring_size = perf_mmap_size_for(options->perf_ring_size ?: usual),
	};
}

void thread_events_release(struct thread_events *set)
{
	g_ptr_array_unref(set->arrivals);
	g_ptr_array_unref(set->threads);
}

/* The leader is removed on exec, after which the program could not disable it. */
static int open_leader(pid_t tid)
{
	struct perf_event_attr attr = perf_dummy_attr();

	mmap_complete_attr(&attr);
	attr.remove_on_exec = 1;
	return perf_open(attr, (struct scope){ .pid = tid }, -1, -1);
}

static int open_member(const struct evsel *evsel, pid_t tid, int leader, bool may_see_kernel)
{
	struct perf_event_attr attr = evsel->attr;

	attr.disabled = !evsel->enabled;
	attr.remove_on_exec = 1;
	attr.exclude_kernel |= !may_see_kernel;
	attr.exclude_callchain_kernel = attr.exclude_kernel;
	return perf_open(attr, (struct scope){ .pid = tid }, -1, leader);
}

static uint64_t time_switching(int leader)
{
	uint64_t best = UINT64_MAX;

	for (int i = 0; i < COST_TRIALS; i++) {
		const uint64_t start = clock_read(CLOCK_MONOTONIC);

		ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
		ioctl(leader, PERF_EVENT_IOC_DISABLE, 0);
		best = MIN(best, clock_read(CLOCK_MONOTONIC) - start);
	}
	return best;
}

int thread_events_try(struct thread_events *set, uint64_t *cost_ns)
{
	const struct perf_event_attr dummy = perf_dummy_attr();
	g_autoptr(GArray) fds = array_of(int);
	const int leader = open_leader(0);
	int fd = 0;

	if (leader < 0)
		return perf_open_explain(leader, "perf events", &dummy);

	pointers_for_each(struct evsel, evsel, set->evlist->sample_events) {
		struct evsel running = *evsel;

		running.enabled = true;
		fd = open_member(&running, 0, leader, true);
		if (fd == -EINVAL && fds->len) {
			note("cannot open %s: with --only-in, all the events must fit on the PMU together",
			     evsel->name);
			suggest("fewer events");
		} else if (fd < 0) {
			perf_open_explain(fd, evsel->name, &evsel->attr);
		}
		if (fd < 0)
			break;
		g_array_append_val(fds, fd);
	}
	*cost_ns = time_switching(leader);
	array_for_each(const int, member, fds)
		close(*member);
	close(leader);
	return MIN(fd, 0);
}

static void retire(struct thread_events *set, unsigned int index)
{
	struct thread_group *thread = thread_at(set, index);
	struct perf_mmap *ring = &thread->ring;
	struct drain *drain = &set->evlist->drain;
	struct evsel_counts leader;

	ioctl(ring->fd, PERF_EVENT_IOC_DISABLE, PERF_IOC_FLAG_GROUP);
	if (ring->control)
		drain_ring(drain, ring);
	if (!evsel_read(ring->fd, &leader))
		set->inside_ns += leader.running_ns;

	g_mutex_lock(set->lock);
	pointers_for_each(struct evsel, evsel, set->evlist->sample_events)
		if (drain_remove_fds(drain, evsel, ring))
			set->error = -EIO;
	g_ptr_array_steal_index_fast(set->threads, index);
	g_mutex_unlock(set->lock);

	drain_finish_ring(drain, ring);
	if (ring->lost)
		set->overflowed_size = MAX(set->overflowed_size, ring->size);
	thread_free(thread);
}

static int map_ring(struct perf_mmap *ring, size_t size)
{
	int err;

	while ((err = perf_mmap_map(ring, size)) && size > (size_t)getpagesize())
		size /= 2;
	return err == -EPERM ? -ENOMEM : err;
}

/* Whoever holds the leader can map its ring, and read what the members write there. */
static int open_members(struct thread_events *set, struct perf_mmap *ring, pid_t tid)
{
	const bool may_see_kernel = procfs_is_as_capable(tid);

	pointers_for_each(struct evsel, evsel, set->evlist->sample_events) {
		const int fd = open_member(evsel, tid, ring->fd, may_see_kernel);
		uint64_t id;
		const int err = fd < 0 ? fd : evsel_adopt(evsel, fd, ring, &id);

		if (err)
			return err;
	}
	return 0;
}

static int thread_open(struct thread_events *set, pid_t pid, pid_t tid, uint64_t *id)
{
	const int leader = open_leader(tid);
	struct thread_group *thread;
	int err;

	if (leader < 0)
		return leader;

	thread = g_new0(struct thread_group, 1);
	thread->ring = (struct perf_mmap){ .fd = leader, .cpu = -1 };
	thread->pid = pid;
	g_ptr_array_add(set->arrivals, thread);

	err = ioctl(leader, PERF_EVENT_IOC_ID, &thread->id) ? -errno : 0;
	if (!err)
		err = map_ring(&thread->ring, set->ring_size);
	if (!err)
		err = open_members(set, &thread->ring, tid);
	*id = thread->id;
	thread->is_dropped = err;
	return err ? err : leader;
}

bool thread_events_are_backed_up(const struct thread_events *set)
{
	return set->arrivals->len >= MAX_ARRIVALS;
}

int thread_events_add(struct thread_events *set, pid_t pid, pid_t own_tid, uint64_t *id)
{
	const pid_t tid = procfs_find_thread(pid, own_tid);
	const int fd = tid ? thread_open(set, pid, tid, id) : -ESRCH;

	set->opened += fd >= 0;
	set->refused += fd < 0;
	return fd;
}

static void drop_from(GPtrArray *threads, pid_t pid, uint64_t id)
{
	pointers_for_each(struct thread_group, thread, threads) {
		if (thread->id != id || thread->pid != pid)
			continue;
		ioctl(thread->ring.fd, PERF_EVENT_IOC_DISABLE, PERF_IOC_FLAG_GROUP);
		thread->is_dropped = true;
	}
}

void thread_events_drop(struct thread_events *set, pid_t pid, uint64_t id)
{
	if (id) {
		drop_from(set->arrivals, pid, id);
		drop_from(set->threads, pid, id);
	}
}

static void take_arrivals(struct thread_events *set)
{
	g_mutex_lock(set->lock);
	while (set->arrivals->len) {
		struct thread_group *thread =
			g_ptr_array_steal_index(set->arrivals, set->arrivals->len - 1);

		pointers_for_each(struct evsel, evsel, set->evlist->sample_events)
			drain_add_adopted_fds(&set->evlist->drain, evsel, &thread->ring);
		g_ptr_array_add(set->threads, thread);
	}
	g_mutex_unlock(set->lock);
}

void thread_events_add_fds(const struct thread_events *set, struct poll_set *polls)
{
	for (unsigned int i = 0; i < set->threads->len; i++)
		poll_set_add(polls, thread_at(set, i)->ring.fd);
}

void thread_events_drain(struct thread_events *set)
{
	g_autoptr(GArray) polled = array_of(struct pollfd);
	struct poll_set now = { .fds = polled };

	take_arrivals(set);
	if (!set->threads->len)
		return;

	thread_events_add_fds(set, &now);
	poll_set_sleep(&now);
	for (unsigned int i = set->threads->len; i-- > 0;) {
		if (array_at(struct pollfd, polled, i)->revents & POLLHUP ||
		    thread_at(set, i)->is_dropped)
			retire(set, i);
		else
			drain_ring(&set->evlist->drain, &thread_at(set, i)->ring);
	}
}

void thread_events_finish(struct thread_events *set)
{
	take_arrivals(set);
	while (set->threads->len)
		retire(set, set->threads->len - 1);
}
