// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: probed SCENARIO [COUNT]
 * Functions of each shape that --span must follow. They emit plain markers, whose places among the
 * begins and ends show whether those are right, without any timing.
 */
#include <perfmark.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include "probed.h"

#define SEMAPHORE(name) \
	volatile unsigned short probed_##name##_semaphore __attribute__((section(".probes")))

SEMAPHORE(query__start);
SEMAPHORE(query__done);
SEMAPHORE(job__submit);
SEMAPHORE(job__finish);

#define WORKERS 8

static jmp_buf recovery;
static long count = 1;
const char *current_query;
long latest;

PROBED int recurse(int depth)
{
	mark("in");
	if (depth)
		recurse(depth - 1);
	mark("out");
	return depth;
}

static __attribute__((cold, noipa)) void complain(const char *text)
{
	mark(text);
}

PROBED int branch(int way)
{
	if (way == 0)
		return 7;
	if (way == 1) {
		mark("warm");
		return -1;
	}
	complain("cold");
	complain("colder");
	return way;
}

PROBED int last(int number)
{
	mark("last");
	return number + 1;
}

PROBED int middle(int number)
{
	mark("middle");
	return last(number);
}

PROBED int first(int number)
{
	mark("first");
	if (number < 0)
		longjmp(recovery, 1);
	return middle(number);
}

PROBED int relay(int number)
{
	mark("relay");
	return first(number);
}

PROBED int leave(bool by_jump)
{
	mark("leave");
	if (by_jump)
		return getppid();
	return 0;
}

PROBED int dispatch(int (*handler)(int))
{
	mark("dispatch");
	if (handler)
		return handler(0);
	return 0;
}

/* Its loop jumps back to its first instruction. */
#ifdef __x86_64__
#define COUNT_DOWN "dec %rdi; jnz count_down; ret"
#else
#define COUNT_DOWN "subs x0, x0, 1; b.ne count_down; ret"
#endif
__asm__(".pushsection .text; .p2align 2; .globl count_down; .type count_down, %function\n"
	"count_down: .cfi_startproc; " COUNT_DOWN "; .cfi_endproc\n"
	".size count_down, . - count_down; .popsection");

PROBED void sink(int depth, int catcher)
{
	mark("in");
	if (depth == catcher) {
		if (!setjmp(recovery))
			sink(depth - 1, catcher);
	} else if (depth) {
		sink(depth - 1, catcher);
	} else if (catcher >= 0) {
		longjmp(recovery, 1);
	}
	mark("out");
}

PROBED long serve(const char *text, int number, long a, long b, long c, long d, long e, long f,
		  long ninth)
{
	return -ninth;
}

PROBED void tick(void)
{
	__asm__ volatile("nop");
}

PROBED void nap(long ms)
{
	usleep(ms * 1000);
	tick();
}

PROBED void query(const char *text, int rows, int depth)
{
	current_query = text;
	if (probed_query__start_semaphore)
		DTRACE_PROBE2(probed, query__start, text, rows);
	if (rows < 0)
		longjmp(recovery, 1);
	if (depth && !setjmp(recovery))
		query("inner", -1, 0);
	if (probed_query__done_semaphore)
		DTRACE_PROBE1(probed, query__done, (signed char)-rows);
}

static void shapes(void)
{
	recurse(1);
	for (int way = 0; way < 3; way++)
		branch(way);
	first(0);
	last(0);
	count_down(3);
	library_entry();
}

static void exits(void)
{
	leave(true);
	leave(false);
	dispatch(last);
	dispatch(NULL);
	if (!setjmp(recovery))
		first(-1);
	last(0);
	first(0);
	sink(2, 1);
	sink(0, -1);
}

/* It takes an indirect jump, and stays in the function. */
#ifdef __x86_64__
#define HOP "lea 1f(%rip), %rax; jmp *%rax; 1: ret"
#else
#define HOP "adr x1, 1f; br x1; 1: ret"
#endif
__asm__(".pushsection .text; .p2align 2; .globl hop; .type hop, %function\n"
	"hop: .cfi_startproc; " HOP "; .cfi_endproc; .size hop, . - hop; .popsection");

static __attribute__((noipa)) void hop_lower_down(void)
{
	hop();
	mark("hopped");
}

static void jumps(void)
{
	dispatch(abs);
	hop_lower_down();
	mark("done");
}

/* One instruction calls them all, so each call has the same stack pointer and return address. */
static void handlers(void)
{
	static int (*const volatile table[])(int) = { relay, first, relay };

	for (volatile int i = 0; i < 3; i++)
		if (!setjmp(recovery))
			table[i](i - 1);
}

static void exceptions(void)
{
	for (int i = 0; i < 3; i++)
		catch_thrown(i == 1);
}

/* The program's own span ends after a longjmp out of the innermost of three calls. */
PROBED void wrap(int depth)
{
	if (!depth)
		longjmp(recovery, 1);
	if (depth == 1)
		perf_marker_begin("own", 0);
	if (depth != 1 || !setjmp(recovery))
		wrap(depth - 1);
	if (depth == 1)
		perf_marker_end("own");
	mark("out");
}

static void mixed(void)
{
	wrap(2);
}

static void arguments(void)
{
	const size_t page = (size_t)getpagesize();
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(pages + page, page, PROT_NONE);
	serve(strcpy(pages + page - 8, "edge"), -5, 0, 0, 0, 0, 0, 0, 9);
	serve(NULL, 6, 0, 0, 0, 0, 0, 0, -9);
	/* The kernel's own type for strings overruns its buffer at this length. */
	memset(pages, 'x', 4090);
	pages[4090] = '\0';
	serve(pages, 7, 0, 0, 0, 0, 0, 0, 0);
}

static void *finish_jobs(void *unused)
{
	for (long job = 2; job >= 0; job--)
		DTRACE_PROBE2(probed, job__finish, (int)job * 10, job);
	return NULL;
}

static void usdt(void)
{
	pthread_t thread;

	query("select", 3, 0);
	if (!setjmp(recovery))
		query("error", -1, 0);
	query("outer", 1, 1);
	for (long job = 0; job < 3; job++)
		DTRACE_PROBE2(probed, job__submit, job, job % 2 ? "odd" : "even");
	pthread_create(&thread, NULL, finish_jobs, NULL);
	pthread_join(thread, NULL);
}

static void *ticks(void *unused)
{
	for (long i = 0; i < count; i++)
		tick();
	return NULL;
}

/* On one CPU, workers that yield to each other have their perf contexts swapped. */
static void workers(void)
{
	pthread_t thread;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(0, &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int worker = 1; worker <= WORKERS; worker++) {
		if (fork())
			continue;
		for (int i = 0; i < worker * 20; i++) {
			tick();
			sched_yield();
		}
		_exit(0);
	}
	while (wait(NULL) > 0)
		continue;
	pthread_create(&thread, NULL, ticks, NULL);
	pthread_join(thread, NULL);
}

/* Its argument and the variable at its return tell whether two hits are of one call. */
PROBED void numbered(long number)
{
	if (number % 64 == 0) {
		cpu_set_t other;

		CPU_ZERO(&other);
		CPU_SET(number / 64 % 2, &other);
		sched_setaffinity(0, sizeof(other), &other);
	}
	latest = number;
}

/* While markrec is stopped, its rings overflow. */
static void flood(void)
{
	const long calls = count;

	for (long number = 0; number < calls; number++) {
		if (number % (calls / 4) == calls / 16)
			kill(getppid(), SIGSTOP);
		if (number % (calls / 4) == calls / 8) {
			kill(getppid(), SIGCONT);
			usleep(200000);
		}
		numbered(number);
	}
}

static void naps(void)
{
	for (long i = 0; i < count; i++)
		nap(i == count / 2 ? 600 : 0);
}

static ucontext_t scheduler, fiber;

PROBED void suspend(void)
{
	swapcontext(&fiber, &scheduler);
	tick();
}

static void run_fiber(void)
{
	for (volatile int turn = 0; turn < 2; turn++)
		suspend();
}

static void *resume(void *unused)
{
	swapcontext(&scheduler, &fiber);
	return NULL;
}

/* Each of the fiber's two calls returns on the thread that the other began on. */
static void migration(void)
{
	static char stack[1 << 18];
	pthread_t thread;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = &scheduler;
	makecontext(&fiber, run_fiber, 0);
	resume(NULL);
	pthread_create(&thread, NULL, resume, NULL);
	pthread_join(thread, NULL);
	resume(NULL);
}

/* Answers each line of its input, once it has called tick() that many times. */
PROBED void service(void)
{
	char line[16];

	while (fgets(line, sizeof(line), stdin) && (count = atol(line)) >= 0) {
		ticks(NULL);
		puts("done");
		fflush(stdout);
	}
}

static void ticks_alone(void)
{
	ticks(NULL);
}

static void deep(void)
{
	recurse((int)count);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "shapes", shapes },	    { "exits", exits },	      { "exceptions", exceptions },
		{ "mixed", mixed },	    { "usdt", usdt },	      { "arguments", arguments },
		{ "workers", workers },	    { "flood", flood },	      { "naps", naps },
		{ "migration", migration }, { "service", service },   { "ticks", ticks_alone },
		{ "deep", deep },	    { "handlers", handlers }, { "jumps", jumps },
	};

	count = argc > 2 ? atol(argv[2]) : 1;
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (!strcmp(argv[1], scenarios[i].name)) {
			scenarios[i].run();
			return 0;
		}
	}
	return 2;
}
