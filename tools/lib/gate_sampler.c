// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "compiler.h"
#include "device.h"
#include "gate_sampler.h"
#include "runtime_dir.h"

/* The library takes at most 1/FD_SHARE of the program's RLIMIT_NOFILE. */
#define FD_SHARE 4
#define MAX_SAMPLERS 4096

/* These are in a global table, so that a child of fork() can close the other threads' events. */
struct sampler {
	_Atomic bool taken;
	int fd;
	uint64_t id; /* 0 without a descriptor */
};

static struct sampler samplers[MAX_SAMPLERS];
static _Atomic unsigned int samplers_used;

/* Detects a child of vfork(), which shares this memory but has another pid. */
static _Atomic pid_t owner;

static pthread_key_t exit_key;
static _Atomic bool has_exit_key;

static THREAD_LOCAL struct {
	struct sampler *sampler;
	unsigned int depth;
	int final_error; /* an error from the recorder, after which the thread does not ask again */
} thread;

/* The program may have closed the descriptor, and even got its number for an event of its own. */
static bool sampler_is_intact(const struct sampler *sampler)
{
	uint64_t id;

	return sampler && sampler->id && !ioctl(sampler->fd, PERF_EVENT_IOC_ID, &id) &&
	       id == sampler->id;
}

static void sampler_drop(struct sampler *sampler)
{
	if (sampler_is_intact(sampler))
		syscall(SYS_close, sampler->fd);
	sampler->id = 0;
	sampler->taken = false;
}

void perfmark_sampler_release(void)
{
	struct sampler *sampler = thread.sampler;

	/* A signal handler may get here at the same time. */
	if (sampler && getpid() == owner &&
	    __atomic_exchange_n(&thread.sampler, NULL, __ATOMIC_RELAXED))
		sampler_drop(sampler);
}

static void release_at_exit(void *unused __attribute__((unused)))
{
	const int saved_errno = errno;

	perfmark_sampler_release();
	errno = saved_errno;
}

/* As readers see it, a child is inside none of its parent's spans. */
static void reset_after_fork(void)
{
	const int saved_errno = errno;

	for (unsigned int i = 0; i < samplers_used; i++)
		sampler_drop(&samplers[i]);
	memset(&thread, 0, sizeof(thread));
	owner = getpid();
	errno = saved_errno;
}

void perfmark_sampler_init(void)
{
	static atomic_flag started = ATOMIC_FLAG_INIT;

	if (atomic_flag_test_and_set(&started))
		return;
	owner = getpid();
	has_exit_key = !pthread_key_create(&exit_key, release_at_exit);
	pthread_atfork(NULL, NULL, reset_after_fork);
}

/* Unloading a plugin that holds the static library also unmaps release_at_exit(). */
static __attribute__((destructor)) void forget_exit_key(void)
{
	if (atomic_exchange(&has_exit_key, false))
		pthread_key_delete(exit_key);
}

static struct sampler *sampler_take(void)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	for (unsigned int i = 0; i < MIN(limit.rlim_cur / FD_SHARE, MAX_SAMPLERS); i++) {
		unsigned int used = samplers_used;

		if (samplers[i].taken || atomic_exchange(&samplers[i].taken, true))
			continue;
		while (used <= i && !atomic_compare_exchange_weak(&samplers_used, &used, i + 1))
			continue;
		if (has_exit_key)
			pthread_setspecific(exit_key, &samplers[i]);
		return &samplers[i];
	}
	return NULL;
}

static int sampler_fetch(const struct gate_client *client, struct sampler *sampler,
			 struct gate_timeout *left)
{
	const struct gate_request request = {
		.action = GATE_SPAN,
		.tid = (uint32_t)gettid(),
		.lost_id = sampler->id,
	};
	struct gate_reply reply;
	int fd, err = perfmark_gate_client_ask(client, request, left, &reply, &fd);

	if (err)
		return err;

	/* Without room for a descriptor, the kernel delivers the reply alone. */
	sampler->fd = fd < 0 ? -EMFILE : perfmark_descriptor_move(fd);
	sampler->id = sampler->fd < 0 ? 0 : reply.id;
	thread.final_error = reply.error ? -reply.error : MIN(sampler->fd, 0);
	return thread.final_error;
}

static int sampler_obtain(const struct gate_client *client, struct gate_timeout *left)
{
	sigset_t before;
	int err;

	if (thread.final_error)
		return thread.final_error;

	perfmark_signals_block(&before);
	if (!thread.sampler)
		thread.sampler = sampler_take();
	err = thread.sampler ? sampler_fetch(client, thread.sampler, left) : -EMFILE;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}

static void count_span(struct gate_status *status, int err)
{
	__atomic_fetch_add(err ? &status->unsampled_spans : &status->spans, 1, __ATOMIC_RELAXED);
	if (err)
		__atomic_store_n(&status->unsampled_error, -err, __ATOMIC_RELAXED);
}

void perfmark_sampler_enter(const struct gate_client *client, struct gate_timeout *left)
{
	int err;

	if (getpid() != owner) {
		count_span(client->status, -ECHILD);
		return;
	}
	if (thread.depth++)
		return;

	signal_fence();
	err = sampler_is_intact(thread.sampler) ? 0 : sampler_obtain(client, left);
	count_span(client->status, err);
	if (!err && thread.sampler)
		ioctl(thread.sampler->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void perfmark_sampler_leave(const struct gate_client *client, struct gate_timeout *left)
{
	const struct sampler *sampler = thread.sampler;

	if (!thread.depth || getpid() != owner || --thread.depth)
		return;

	/* Only the recorder can disable an event whose descriptor is lost. Asking for a new one does. */
	signal_fence();
	if (sampler_is_intact(sampler))
		ioctl(sampler->fd, PERF_EVENT_IOC_DISABLE, 0);
	else if (sampler && sampler->id)
		sampler_obtain(client, left);
}
