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

struct thread_sampler {
	struct perf_ring ring; /* its descriptor is the leader's */
	pid_t pid;
	uint64_t id;
};

static struct thread_sampler *thread_at(const struct thread_samplers *samplers, unsigned int index)
{
	return g_ptr_array_index(samplers->threads, index);
}

static void thread_free(void *data)
{
	struct thread_sampler *thread = data;

	perf_ring_unmap(&thread->ring);
	close(thread->ring.fd);
	g_free(thread);
}

void thread_samplers_init(struct thread_samplers *samplers, struct perf_events *events,
			  const struct capture_options *options)
{
	const size_t usual = options->sampling.stack_copy ? RING_SIZE_FOR_STACK_COPIES : RING_SIZE;

	*samplers = (struct thread_samplers){
		.events = events,
		.threads = g_ptr_array_new_with_free_func(thread_free),
		.ring_size = perf_ring_size_for(options->perf_ring_size ?: usual),
	};
}

void thread_samplers_release(struct thread_samplers *samplers)
{
	g_ptr_array_unref(samplers->threads);
}

/* After an exec nobody could switch it off. */
static int open_leader(pid_t tid)
{
	struct perf_event_attr attr = perf_dummy_attr();

	source_complete_attr(&attr);
	attr.remove_on_exec = 1;
	return perf_open(attr, (struct scope){ .pid = tid }, -1, -1);
}

static int open_member(const struct source *sampler, pid_t tid, int leader, bool may_see_kernel)
{
	struct perf_event_attr attr = sampler->attr;

	attr.disabled = !sampler->enabled;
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

int thread_samplers_try(struct thread_samplers *samplers, uint64_t *cost_ns)
{
	const struct perf_event_attr dummy = perf_dummy_attr();
	g_autoptr(GArray) fds = array_of(int);
	const int leader = open_leader(0);
	int fd = 0;

	if (leader < 0)
		return perf_open_explain(leader, "perf events", &dummy);

	pointers_for_each(struct source, sampler, samplers->events->samplers) {
		struct source running = *sampler;

		running.enabled = true;
		fd = open_member(&running, 0, leader, true);
		if (fd == -EINVAL && fds->len) {
			note("cannot open %s: with --only-in, all the events must fit on the PMU together",
			     sampler->name);
			suggest("fewer events");
		} else if (fd < 0) {
			perf_open_explain(fd, sampler->name, &sampler->attr);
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

static void retire(struct thread_samplers *samplers, unsigned int index)
{
	struct perf_ring *ring = &thread_at(samplers, index)->ring;
	struct intake *intake = samplers->events->intake;
	struct source_figures leader;

	ioctl(ring->fd, PERF_EVENT_IOC_DISABLE, PERF_IOC_FLAG_GROUP);
	if (ring->control)
		intake_drain(intake, ring);
	if (read(ring->fd, &leader, sizeof(leader)) == sizeof(leader))
		samplers->inside_ns += leader.running_ns;
	pointers_for_each(struct source, sampler, samplers->events->samplers)
		if (intake_remove(intake, sampler, ring))
			samplers->error = -EIO;
	intake_settle(intake, ring);
	if (ring->lost)
		samplers->overflowed_size = MAX(samplers->overflowed_size, ring->size);
	g_ptr_array_remove_index_fast(samplers->threads, index);
}

static int map_ring(struct perf_ring *ring, size_t size)
{
	int err;

	while ((err = perf_ring_map(ring, size)) && size > (size_t)getpagesize())
		size /= 2;
	return err == -EPERM ? -ENOMEM : err;
}

/* Whoever holds the leader can map its ring, and read what the members write there. */
static int open_members(struct thread_samplers *samplers, struct perf_ring *ring, pid_t tid)
{
	const bool may_see_kernel = procfs_is_as_capable(tid);

	pointers_for_each(struct source, sampler, samplers->events->samplers) {
		const int fd = open_member(sampler, tid, ring->fd, may_see_kernel);
		const int err =
			fd < 0 ? fd : intake_add(samplers->events->intake, sampler, fd, ring);

		if (err)
			return err;
	}
	return 0;
}

static int thread_open(struct thread_samplers *samplers, pid_t pid, pid_t tid, uint64_t *id)
{
	const int leader = open_leader(tid);
	struct thread_sampler *thread;
	int err;

	if (leader < 0)
		return leader;

	thread = g_new0(struct thread_sampler, 1);
	thread->ring = (struct perf_ring){ .fd = leader, .cpu = -1 };
	thread->pid = pid;
	g_ptr_array_add(samplers->threads, thread);

	err = ioctl(leader, PERF_EVENT_IOC_ID, &thread->id) ? -errno : 0;
	if (!err)
		err = map_ring(&thread->ring, samplers->ring_size);
	if (!err)
		err = open_members(samplers, &thread->ring, tid);
	*id = thread->id;
	if (err)
		retire(samplers, samplers->threads->len - 1);
	return err ? err : leader;
}

int thread_samplers_add(struct thread_samplers *samplers, pid_t pid, pid_t own_tid, uint64_t *id)
{
	const pid_t tid = procfs_find_thread(pid, own_tid);
	const int fd = tid ? thread_open(samplers, pid, tid, id) : -ESRCH;

	samplers->opened += fd >= 0;
	samplers->refused += fd < 0;
	return fd;
}

void thread_samplers_remove(struct thread_samplers *samplers, pid_t pid, uint64_t id)
{
	for (unsigned int i = samplers->threads->len; id && i-- > 0;)
		if (thread_at(samplers, i)->id == id && thread_at(samplers, i)->pid == pid)
			retire(samplers, i);
}

void thread_samplers_add_waits(const struct thread_samplers *samplers, struct waits *waits)
{
	for (unsigned int i = 0; i < samplers->threads->len; i++)
		waits_add(waits, thread_at(samplers, i)->ring.fd);
}

void thread_samplers_drain(struct thread_samplers *samplers)
{
	g_autoptr(GArray) polled = array_of(struct pollfd);
	struct waits now = { .fds = polled };

	if (!samplers->threads->len)
		return;

	thread_samplers_add_waits(samplers, &now);
	waits_sleep(&now);
	for (unsigned int i = samplers->threads->len; i-- > 0;) {
		if (array_at(struct pollfd, polled, i)->revents & POLLHUP)
			retire(samplers, i);
		else
			intake_drain(samplers->events->intake, &thread_at(samplers, i)->ring);
	}
}

void thread_samplers_finish(struct thread_samplers *samplers)
{
	while (samplers->threads->len)
		retire(samplers, samplers->threads->len - 1);
}
