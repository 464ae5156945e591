// SPDX-License-Identifier: MIT
/*
 * A server whose slow requests wait for somebody else, for "markrec report --slow request" to name.
 * A thread that is always busy runs beside it, and is never the cause.
 *
 * Usage: waits [CAUSE]...
 *
 * Each cause makes one request in 200 take 20 ms longer. The helper that is to blame has the cause's
 * name, and works in the function slow_CAUSE().
 *   mutex, rwlock      another thread holds a lock
 *   condvar            the request waits for another thread's result
 *   pipe, unix, tcp    the request waits for another process's reply
 *   queue              the request is queued behind another job
 *   preempt, runqueue  a real-time thread takes its CPU, as it runs or as it wakes; needs root
 *   sleep              the request sleeps
 *   compute, faults    the request itself runs more code, or touches new memory
 *   label              the request does more of its usual work, for one customer
 */
#include <netinet/in.h>
#include <perfmark.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define REQUESTS 2000
#define ONE_IN 200
#define USUAL_US 200
#define SLOW_US 20000

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

struct cause {
	const char *name;
	void (*work)(void);
	void (*set_up)(struct cause *cause);
	void (*help)(struct cause *cause); /* the helper's part of one slow request */
	void (*request)(struct cause *cause, uint64_t id);
	int to_helper[2];
	int from_helper[2];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, result_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t result_ready = PTHREAD_COND_INITIALIZER;
static bool has_result;
static uint64_t queued_id;
static __thread int extra_items;

static void require(bool holds, const char *what)
{
	if (!holds) {
		perror(what);
		exit(EXIT_FAILURE);
	}
}

static uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

/* Each has code of its own, so that the compiler cannot merge them. */
#define WORK(name, us)                                                      \
	static __attribute__((noinline)) void name(void)                    \
	{                                                                   \
		for (const uint64_t end = now_us() + (us); now_us() < end;) \
			for (volatile int i = 0; i < 20000 + __LINE__; i++) \
				;                                           \
	}

WORK(look_up, USUAL_US)
WORK(crunch, SLOW_US)
WORK(slow_mutex, SLOW_US)
WORK(slow_rwlock, SLOW_US)
WORK(slow_condvar, SLOW_US)
WORK(slow_pipe, SLOW_US)
WORK(slow_unix, SLOW_US)
WORK(slow_tcp, SLOW_US)
WORK(slow_queue, SLOW_US)
WORK(slow_preempt, SLOW_US)
WORK(slow_runqueue, SLOW_US)
WORK(slow_compute, SLOW_US)

static void post(const int *channel)
{
	require(write(channel[1], "", 1) == 1, "write");
}

static bool await(const int *channel)
{
	char byte;

	return read(channel[0], &byte, 1) == 1;
}

static void work(const struct cause *cause)
{
	PERF_MARKER_SCOPE("chore", 0);
	cause->work();
}

static void *helper(void *argument)
{
	struct cause *cause = argument;

	pthread_setname_np(pthread_self(), cause->name);
	while (await(cause->to_helper))
		cause->help(cause);
	return NULL;
}

static void open_pipes(struct cause *cause)
{
	require(!pipe(cause->to_helper) && !pipe(cause->from_helper), "pipe");
}

static void start_thread(struct cause *cause)
{
	pthread_t thread;

	open_pipes(cause);
	require(!pthread_create(&thread, NULL, helper, cause), "pthread_create");
}

/* The helper inherits the one CPU that the requests keep to from here on. */
static void start_real_time(struct cause *cause)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	require(!sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
	require(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }), "SCHED_FIFO");
	start_thread(cause);
	require(!sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }), "SCHED_OTHER");
}

static void start_process(struct cause *cause)
{
	const pid_t child = fork();

	require(child >= 0, "fork");
	if (child)
		return;
	close(cause->to_helper[1]);
	helper(cause);
	_exit(EXIT_SUCCESS);
}

static void start_over_pipes(struct cause *cause)
{
	open_pipes(cause);
	start_process(cause);
}

static void start_over_sockets(struct cause *cause, int client, int server)
{
	cause->to_helper[0] = server;
	cause->to_helper[1] = client;
	cause->from_helper[0] = client;
	cause->from_helper[1] = server;
	start_process(cause);
}

static void start_over_unix(struct cause *cause)
{
	int ends[2];

	require(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "socketpair");
	start_over_sockets(cause, ends[0], ends[1]);
}

static void start_over_tcp(struct cause *cause)
{
	const int listener = socket(AF_INET, SOCK_STREAM, 0),
		  client = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *any = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);

	require(listener >= 0 && client >= 0 && !bind(listener, any, size) &&
			!listen(listener, 1) && !getsockname(listener, any, &size) &&
			!connect(client, any, size),
		"loopback");
	start_over_sockets(cause, client, accept(listener, NULL, NULL));
}

/* The pause lets the request run into the lock, even on one CPU. */
static void work_while_held(struct cause *cause)
{
	post(cause->from_helper);
	usleep(1000);
	work(cause);
}

static void hold_mutex(struct cause *cause)
{
	pthread_mutex_lock(&mutex);
	work_while_held(cause);
	pthread_mutex_unlock(&mutex);
}

static void hold_rwlock(struct cause *cause)
{
	pthread_rwlock_wrlock(&rwlock);
	work_while_held(cause);
	pthread_rwlock_unlock(&rwlock);
}

static void make_result(struct cause *cause)
{
	usleep(1000);
	work(cause);
	pthread_mutex_lock(&result_lock);
	has_result = true;
	pthread_mutex_unlock(&result_lock);
	pthread_cond_signal(&result_ready);
}

static void reply(struct cause *cause)
{
	usleep(1000);
	work(cause);
	post(cause->from_helper);
}

static void run_two_jobs(struct cause *cause)
{
	work(cause);
	perf_marker_context(queued_id);
	look_up();
	perf_marker_context(0);
	perf_marker_async_end("request", queued_id);
	post(cause->from_helper);
}

static void take_cpu(struct cause *cause)
{
	work(cause);
}

static void take_cpu_soon(struct cause *cause)
{
	usleep(1000);
	work(cause);
}

/* Not inlined, so that a large basket runs under the same frames as any other. */
static __attribute__((noinline)) void serve(uint64_t id, void (*step)(struct cause *cause),
					    struct cause *cause)
{
	PERF_MARKER_SCOPE("request", id);
	if (step)
		step(cause);
	look_up();
	for (; extra_items; extra_items--)
		look_up();
}

static void call(struct cause *cause)
{
	post(cause->to_helper);
	require(await(cause->from_helper), "read");
}

static void pass_locks(struct cause *cause)
{
	(void)cause;
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
	pthread_rwlock_rdlock(&rwlock);
	pthread_rwlock_unlock(&rwlock);
}

static void wait_for_result(struct cause *cause)
{
	pthread_mutex_lock(&result_lock);
	post(cause->to_helper);
	while (!has_result)
		pthread_cond_wait(&result_ready, &result_lock);
	has_result = false;
	pthread_mutex_unlock(&result_lock);
}

static void rouse(struct cause *cause)
{
	post(cause->to_helper);
}

static void rouse_and_nap(struct cause *cause)
{
	rouse(cause);
	usleep(3000);
}

static void nap(struct cause *cause)
{
	(void)cause;
	usleep(SLOW_US);
}

static void compute(struct cause *cause)
{
	cause->work();
}

static void touch_pages(struct cause *cause)
{
	const size_t page = (size_t)getpagesize(), size = 256 * page;

	(void)cause;
	for (const uint64_t end = now_us() + SLOW_US; now_us() < end;) {
		volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		require(memory != MAP_FAILED, "mmap");
		for (size_t at = 0; at < size; at += page)
			memory[at] = 1;
		munmap((void *)memory, size);
	}
}

static void buy_in_bulk(struct cause *cause)
{
	(void)cause;
	perf_marker_label("customer", "wholesale");
	extra_items = SLOW_US / USUAL_US;
}

static void request_locked(struct cause *cause, uint64_t id)
{
	call(cause);
	serve(id, pass_locks, cause);
}

static void request_queued(struct cause *cause, uint64_t id)
{
	queued_id = id;
	perf_marker_async_begin("request", id);
	call(cause);
}

#define REQUEST(step)                                                \
	static void request_##step(struct cause *cause, uint64_t id) \
	{                                                            \
		serve(id, step, cause);                              \
	}

REQUEST(wait_for_result)
REQUEST(call)
REQUEST(rouse)
REQUEST(rouse_and_nap)
REQUEST(nap)
REQUEST(compute)
REQUEST(touch_pages)
REQUEST(buy_in_bulk)

static struct cause causes[] = {
	{ "mutex", slow_mutex, start_thread, hold_mutex, .request = request_locked },
	{ "rwlock", slow_rwlock, start_thread, hold_rwlock, .request = request_locked },
	{ "condvar", slow_condvar, start_thread, make_result, .request = request_wait_for_result },
	{ "pipe", slow_pipe, start_over_pipes, reply, .request = request_call },
	{ "unix", slow_unix, start_over_unix, reply, .request = request_call },
	{ "tcp", slow_tcp, start_over_tcp, reply, .request = request_call },
	{ "queue", slow_queue, start_thread, run_two_jobs, .request = request_queued },
	{ "preempt", slow_preempt, start_real_time, take_cpu, .request = request_rouse },
	{ "runqueue", slow_runqueue, start_real_time, take_cpu_soon,
	  .request = request_rouse_and_nap },
	{ "sleep", .request = request_nap },
	{ "compute", slow_compute, .request = request_compute },
	{ "faults", .request = request_touch_pages },
	{ "label", .request = request_buy_in_bulk },
};

static void *decoy(void *unused)
{
	pthread_setname_np(pthread_self(), "decoy");
	sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 });
	for (;;)
		crunch();
	return unused;
}

static struct cause *cause_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(causes); i++)
		if (!strcmp(name, causes[i].name))
			return &causes[i];
	fputs("Usage: waits [CAUSE]...\nThe causes are", stderr);
	for (size_t i = 0; i < COUNT_OF(causes); i++)
		fprintf(stderr, " %s", causes[i].name);
	fputs("\n", stderr);
	exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	struct cause *turns[ONE_IN] = { NULL };
	pthread_t thread;

	require(!pthread_create(&thread, NULL, decoy, NULL), "pthread_create");
	for (int i = 1; i < argc; i++) {
		struct cause *cause = cause_named(argv[i]);

		turns[ONE_IN * i / argc] = cause;
		if (cause->set_up)
			cause->set_up(cause);
	}
	for (uint64_t id = 1; id <= REQUESTS; id++) {
		struct cause *cause = turns[id % ONE_IN];

		if (cause)
			cause->request(cause, id);
		else
			serve(id, NULL, NULL);
	}
	return EXIT_SUCCESS;
}
