// SPDX-License-Identifier: MIT
/* As in device.c: no lock, and no cancellation point. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arena.h"
#include "connect.h"
#include "process.h"
#include "recorder.h"
#include "ring_v1.h"

/* While a shortage keeps the process from an offered arena, it tries again after this many calls. */
#define RETRY_CALLS 1024

__attribute__((used)) struct control_block perfmark_control = {
	.magic = CONTROL_MAGIC,
	.size = sizeof(struct control_block),
};

/* The recorder that was found at load, if it has not got an arena. */
static const struct arena_status *_Atomic unserved;
static const struct arena_status *_Atomic found;

/* Passes for a recorder's word, so that markers are counted while an offer cannot be answered. */
static const uint32_t counting = 1;

static int error_read(void)
{
	return __atomic_load_n(&perfmark_control.error, __ATOMIC_RELAXED);
}

static void error_write(int err)
{
	__atomic_store_n(&perfmark_control.error, -err, __ATOMIC_RELAXED);
}

static bool is_shortage(int number)
{
	return number == EMFILE || number == ENFILE || number == ENOMEM;
}

static void arena_publish(void)
{
	struct arena arena = {};
	const uint64_t address = perfmark_arena_get(&arena) ? (uintptr_t)arena.header : 0;

	__atomic_store_n(&perfmark_control.pulse, (uintptr_t)arena.recorder_pulse,
			 __ATOMIC_RELAXED);
	__atomic_store_n(&perfmark_control.arena, address, __ATOMIC_RELEASE);
}

static int offer_take(uint32_t answer)
{
	struct control_offer offer = perfmark_control.offer;
	struct arena_header header;
	int fd, err = -ESTALE;

	offer.path[sizeof(offer.path) - 1] = '\0';
	fd = (int)syscall(SYS_openat, AT_FDCWD, offer.path,
			  O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return -errno;

	if (syscall(SYS_read, fd, &header, sizeof(header)) == sizeof(header) &&
	    header.terms.magic == ARENA_MAGIC && header.key == offer.key &&
	    header.terms.order <= ARENA_MAX_ORDER && arena_pulse_beats(header.terms.pulse))
		err = perfmark_arena_map(fd, header.terms.order, answer);
	syscall(SYS_close, fd);
	return err;
}

static bool must_ask(void)
{
	return __atomic_load_n(&perfmark_control.must_ask, __ATOMIC_ACQUIRE) &&
	       recorder_has_offered();
}

/* It spins, since any system call might be fatal. Returns an error if the recorder seems dead. */
static int offer_ask(void)
{
	const uint64_t start = clock_read(CLOCK_MONOTONIC);
	uint32_t age;

	while (must_ask() && clock_read(CLOCK_MONOTONIC) - start < CONTROL_WAIT_NS)
		__atomic_store_n(&perfmark_control.is_asking, 1, __ATOMIC_RELAXED);
	__atomic_store_n(&perfmark_control.is_asking, 0, __ATOMIC_RELAXED);
	if (!must_ask())
		return 0;

	age = (uint32_t)(clock_read(CLOCK_REALTIME) / 1000000000) -
	      __atomic_load_n(&perfmark_control.vouched_at, __ATOMIC_RELAXED);
	if (age > CONTROL_VOUCH_SECONDS)
		return -ETIMEDOUT;
	__atomic_store_n(&perfmark_control.must_ask, 0, __ATOMIC_RELAXED);
	return 0;
}

static void offer_answer(void)
{
	static _Atomic unsigned int calls;
	static _Atomic uint32_t put_off; /* part of the key of an offer that met a shortage */
	const uint32_t key = (uint32_t)perfmark_control.offer.key;
	const bool is_retry = key == put_off;
	const bool is_late =
		is_retry && __atomic_load_n(&perfmark_control.missed, __ATOMIC_RELAXED);
	int err;

	if (is_retry && !unserved && ++calls % RETRY_CALLS)
		return;

	err = perfmark_process ? offer_ask() : -ENOSYS;
	/* The recorder may have withdrawn the offer, or another thread have answered it. */
	if (!recorder_has_offered())
		return;
	if (!err)
		err = offer_take(ARENA_TAKEN | (is_late ? ARENA_TAKEN_LATE : 0));
	put_off = is_shortage(-err) ? key : 0;
	error_write(err);
	arena_publish();
	unserved = NULL;
	if (!is_shortage(-err))
		__atomic_store_n(&perfmark_control.offered, 0, __ATOMIC_RELEASE);
}

/* It spins, since a seccomp filter is the usual reason to be here, and might forbid sleeping. */
static void offer_await(const struct arena_status *status)
{
	const uint64_t start = clock_read(CLOCK_MONOTONIC);

	while (!recorder_has_offered() && arena_pulse_beats(pulse_read(&status->terms.pulse)) &&
	       clock_read(CLOCK_MONOTONIC) - start < CONTROL_WAIT_NS)
		continue;
}

static void forget_parent(void)
{
	perfmark_process_forked();
	perfmark_control.missed = 0;
}

/* A child may drop its privileges or add a seccomp filter before its first marker. */
static void answer_before_fork(void)
{
	const int saved_errno = errno;

	if (recorder_has_offered())
		offer_answer();
	errno = saved_errno;
}

static int connect_if_safe(const struct connection *connection)
{
	const uint32_t filters = perfmark_control.seccomp_filters;

	/* A filter that the recorder is not under may kill for socket() or memfd_create(). */
	if (filters != CONTROL_UNKNOWN_FILTERS && filters > connection->status->seccomp_filters)
		return -EPERM;
	return perfmark_connect(connection);
}

/* A recorder of CPUs may not want this process at all. */
static bool is_waited_for(const struct arena_status *status, bool has_device)
{
	return !(status->terms.flags & (ARENA_EVERYONE | (has_device ? ARENA_STANDBY : 0)));
}

static void set_up(bool has_device)
{
	struct connection connection;
	int err = perfmark_process_init();
	bool is_needed = false;

	perfmark_control.seccomp_filters = perfmark_process_seccomp_filters();
	pthread_atfork(answer_before_fork, NULL, forget_parent);
	if (!err && perfmark_connection_find(&connection)) {
		found = connection.status;
		err = connect_if_safe(&connection);
		is_needed = err && is_waited_for(connection.status, has_device);
	}
	if (is_needed) {
		error_write(err);
		unserved = connection.status;
	}
	if (perfmark_process && (!found || is_needed))
		perfmark_ring_v1_find(!found);

	arena_publish();
	__atomic_store_n(&perfmark_control.self, (uintptr_t)&perfmark_control, __ATOMIC_RELEASE);
	if (is_needed && !(connection.status->terms.flags & ARENA_WITHOUT_PERF))
		offer_await(connection.status);
}

/* A plugin's memory may be anything after it is unloaded, and the recorder checks this first. */
static __attribute__((destructor)) void leave(void)
{
	__atomic_store_n(&perfmark_control.self, 0, __ATOMIC_RELAXED);
}

void perfmark_recorder_update(bool has_device)
{
	static _Atomic bool has_started;
	const int saved_errno = errno;

	__atomic_store_n(&perfmark_control.has_device, has_device, __ATOMIC_RELAXED);
	if (!has_started && !atomic_exchange(&has_started, true))
		set_up(has_device);
	if (recorder_has_offered())
		offer_answer();
	arena_publish();
	errno = saved_errno;
}

static bool is_standby(const struct arena *arena)
{
	return __atomic_load_n(&arena->header->terms.flags, __ATOMIC_RELAXED) & ARENA_STANDBY;
}

const uint32_t *perfmark_recorder_word(bool has_device)
{
	const struct arena_status *status = unserved;
	struct arena arena;

	if (perfmark_arena_get(&arena))
		return has_device && is_standby(&arena) ? NULL : &arena.recorder_pulse->futex;
	if (status && arena_pulse_beats(pulse_read(&status->terms.pulse)))
		return &status->terms.pulse.futex;
	return recorder_has_offered() ? &counting : perfmark_ring_v1_word();
}

bool perfmark_recorder_stands_by(void)
{
	struct arena arena;

	return perfmark_arena_get(&arena) && is_standby(&arena);
}

bool perfmark_recorder_shares_pids(void)
{
	const struct arena_status *status = found;
	const int saved_errno = errno;
	const bool shares = status ? perfmark_process_is_in_namespace(status->pid_namespace) :
				     perfmark_ring_v1_shares_pids();

	errno = saved_errno;
	return shares;
}

int perfmark_recorder_miss(int err)
{
	if (err)
		error_write(err);
	else
		err = -error_read();

	/* The count in a runtime directory outlives this process, so it is the better place. */
	if (!unserved || !perfmark_ring_v1_count_lost(err))
		__atomic_fetch_add(&perfmark_control.missed, 1, __ATOMIC_RELAXED);
	return err;
}
