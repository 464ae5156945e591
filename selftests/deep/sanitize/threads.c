// SPDX-License-Identifier: GPL-2.0
/*
 * Makes every call of the library from waves of threads, which exit, fork and take signals
 * meanwhile. It prints how many markers it emitted.
 */
#include <errno.h>
#include <perfmark.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/require.h"

#define WAVES 6
#define THREADS 16
#define REQUESTS 40

/* Shared with the children. It is relaxed, or it would order the threads and hide their races. */
static uint64_t *emitted;
static pthread_key_t farewell;

typeof(syscall) __real_syscall;
typeof(mremap) __real_mremap;
typeof(void(const char *, int, void *, size_t, const char *)) AnnotateBenignRaceSized;

/* The sanitizer does not see a bare close, and would take a descriptor's next user for a race. */
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	return number == SYS_close ? close((int)a) : __real_syscall(number, a, b, c, d, e, f);
}

/*
 * The sanitizer does not see mremap(), and would remember what was last at the new address. Nor does
 * it see the recorder, through which an arena's chunks pass from one thread to another. The count
 * of markers in the file would show two writers in one chunk.
 */
void *__wrap_mremap(void *old, size_t old_size, size_t size, int flags)
{
	void *place = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	AnnotateBenignRaceSized(__FILE__, __LINE__, place, size, "the arena");
	return __real_mremap(old, old_size, size, flags | MREMAP_FIXED, place);
}

static void count(int err)
{
	REQUIRE(!err);
	__atomic_fetch_add(emitted, 1, __ATOMIC_RELAXED);
}

static void serve(uint64_t id)
{
	count(perf_marker_async_begin("job", id));
	perf_marker_context(id);
	count(0);
	count(perf_marker_begin("request", id));
	count(perf_marker_label("customer", "acme"));
	count(perf_marker_label_u64("items", id));
	count(perf_marker_printf("%d of %s", (int)id, "many"));
	count(perf_marker_printf("%200.1f", 0.5));
	count(perf_marker_gauge("queue", -1));
	count(perf_marker_span("queued", id, 1, 2));
	count(perf_marker_end("request"));
	count(perf_marker_async_end("job", id));
}

static void on_signal(int number)
{
	count(perf_marker((uint64_t)number, "signal"));
}

/* This destructor runs after the library's own. */
static void on_thread_exit(void *unused __attribute__((unused)))
{
	count(perf_marker_begin("request", 0));
	count(perf_marker_end("request"));
}

static void serve_in_child(uint64_t id)
{
	const pid_t child = fork();
	int status;

	REQUIRE(child >= 0);
	if (!child) {
		serve(id);
		_exit(0);
	}
	REQUIRE(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && !status);
}

static void *work(void *argument)
{
	const uint64_t number = (uintptr_t)argument;

	REQUIRE(!pthread_setspecific(farewell, &farewell));
	count(perf_marker(number, "start"));
	for (uint64_t i = 1; i <= REQUESTS; i++)
		serve(number * REQUESTS + i);
	raise(SIGUSR1);
	if (number % THREADS == 0)
		serve_in_child(number + 1);
	count(perf_marker(number, "stop"));
	return NULL;
}

int main(void)
{
	emitted = mmap(NULL, sizeof(*emitted), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	REQUIRE(emitted != MAP_FAILED && perf_marker_enabled());
	REQUIRE(!pthread_key_create(&farewell, on_thread_exit));
	REQUIRE(signal(SIGUSR1, on_signal) != SIG_ERR);

	for (uintptr_t wave = 0; wave < WAVES; wave++) {
		pthread_t threads[THREADS];

		for (uintptr_t i = 0; i < THREADS; i++)
			REQUIRE(!pthread_create(&threads[i], NULL, work,
						(void *)(wave * THREADS + i)));
		for (int i = 0; i < THREADS; i++)
			REQUIRE(!pthread_join(threads[i], NULL));
	}
	printf("%llu\n", (unsigned long long)*emitted);
	return 0;
}
