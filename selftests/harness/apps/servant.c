// SPDX-License-Identifier: GPL-2.0
/*
 * A service to attach to. It takes each letter from the FIFO "orders", obeys it, and answers with a
 * line in the FIFO "done". It opens both first, so that it can change its root directory or its user.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <perfmark.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/seccomp.h"

#define TICKS 1000
#define THREADS 4
#define NOBODY 65534

static pthread_barrier_t together;

static void tick(int count)
{
	for (int i = 0; i < count; i++)
		perf_marker((uint64_t)i, "tick");
}

static void *tick_together(void *name)
{
	prctl(PR_SET_NAME, name);
	pthread_barrier_wait(&together);
	for (int i = 0; i < TICKS; i++)
		perf_marker_printf("%s", (char *)name);
	return NULL;
}

static void tick_in_threads(void)
{
	static char names[THREADS][2] = { "a", "b", "c", "d" };
	pthread_t threads[THREADS];

	pthread_barrier_init(&together, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		REQUIRE(!pthread_create(&threads[i], NULL, tick_together, names[i]));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void *tick_for_ever(void *unused)
{
	for (;;) {
		tick(20);
		usleep(100);
	}
	return unused;
}

static void *fork_for_ever(void *unused)
{
	for (;;) {
		if (!fork()) {
			tick(1);
			_exit(0);
		}
		wait(NULL);
	}
	return unused;
}

static void tick_in_confined_child(void)
{
	int status;

	if (!fork()) {
		REQUIRE(!chroot(".") && !setuid(NOBODY));
		seccomp_allow_only(SYS_gettid, SYS_exit_group);
		tick(TICKS);
		_exit(0);
	}
	REQUIRE(wait(&status) > 0 && !status);
}

static void mark_through_shared_library(void)
{
	int (*mark)(uint64_t value, const char *text) = dlsym(RTLD_NEXT, "perf_marker");

	REQUIRE(mark && !mark(0, "shared"));
}

static void limit_descriptors(rlim_t count)
{
	struct rlimit limit;

	REQUIRE(!getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = count;
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &limit));
}

static void obey(char order)
{
	pthread_t thread;

	switch (order) {
	case 'm':
		return tick(TICKS);
	case 'M':
		return tick(100 * TICKS);
	case 't':
		return tick_in_threads();
	case 'b':
		REQUIRE(!pthread_create(&thread, NULL, tick_for_ever, NULL));
		return;
	case 'B':
		REQUIRE(!pthread_create(&thread, NULL, fork_for_ever, NULL));
		return;
	case 'd':
		return mark_through_shared_library();
	case 'f':
		return tick_in_confined_child();
	case 'c':
		REQUIRE(!chroot("."));
		return;
	case 'x':
		REQUIRE(!close_range(10, ~0U, 0));
		return;
	case 'u':
		REQUIRE(!setuid(NOBODY));
		return;
	case 'k':
		return seccomp_answer(SYS_openat, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	case 's':
		return seccomp_answer(SYS_socket, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	case 'l':
		REQUIRE(!mlockall(MCL_FUTURE));
		return;
	case 'L':
		REQUIRE(!mlockall(MCL_CURRENT));
		return;
	case 'n':
		return limit_descriptors(0);
	case 'N':
		return limit_descriptors(64);
	case 'o':
		REQUIRE(*perf_marker_listeners == 1);
		return;
	case 'i':
		REQUIRE(!perf_marker_enabled() && !*perf_marker_listeners);
		return;
	}
}

/* Order 'F' leaves a worker behind, which emits its markers at order 'w'. Order 'q' ends both. */
int main(void)
{
	const int orders = open("orders", O_RDWR), done = open("done", O_RDWR);
	int to_worker[2];
	char line[2];

	REQUIRE(!pipe(to_worker));
	do {
		REQUIRE(read(orders, line, sizeof(line)) == sizeof(line));
		if (line[0] == 'F' && !fork()) {
			close(to_worker[1]);
			while (read(to_worker[0], line, 1) == 1) {
				tick(TICKS);
				REQUIRE(write(done, "\n", 1) == 1);
			}
			_exit(0);
		}
		obey(line[0]);
		REQUIRE(write(line[0] == 'w' ? to_worker[1] : done, "\n", 1) == 1);
	} while (line[0] != 'q');
	return 0;
}
