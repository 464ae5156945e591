// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "harness/apps/spin.h"
#include "harness/require.h"
#include "harness/scenario.h"

#define MAX_SCENARIOS 64

static struct {
	const char *name;
	void (*body)(const char *argument);
} scenarios[MAX_SCENARIOS];
static unsigned int scenario_count;
static cpu_set_t usable_cpus;

void scenario_add(const char *name, void (*body)(const char *argument))
{
	REQUIRE(scenario_count < MAX_SCENARIOS);
	scenarios[scenario_count].name = name;
	scenarios[scenario_count++].body = body;
}

/* The linker's --wrap puts this before the harness's main(). */
int __real_main(int argc, char **argv);

int __wrap_main(int argc, char **argv)
{
	REQUIRE(!sched_getaffinity(0, sizeof(usable_cpus), &usable_cpus));
	if (argc < 2)
		return __real_main(argc, argv);

	for (unsigned int i = 0; i < scenario_count; i++) {
		if (!strcmp(scenarios[i].name, argv[1])) {
			scenarios[i].body(argv[2]);
			return 0;
		}
	}
	fprintf(stderr, "there is no scenario %s\n", argv[1]);
	return 1;
}

struct thread_job {
	pthread_t thread;
	void (*body)(unsigned int number);
	unsigned int number;
};

static void *thread_main(void *data)
{
	const struct thread_job *job = data;

	job->body(job->number);
	return NULL;
}

void threads_run(unsigned int count, void (*body)(unsigned int number))
{
	g_autofree struct thread_job *jobs = g_new(struct thread_job, count);

	for (unsigned int i = 0; i < count; i++) {
		jobs[i] = (struct thread_job){ .body = body, .number = i };
		REQUIRE(!pthread_create(&jobs[i].thread, NULL, thread_main, &jobs[i]));
	}
	for (unsigned int i = 0; i < count; i++)
		REQUIRE(!pthread_join(jobs[i].thread, NULL));
}

pid_t child_start(void (*body)(void))
{
	const pid_t child = fork();

	REQUIRE(child >= 0);
	if (!child) {
		body();
		_exit(0);
	}
	return child;
}

void child_join(pid_t child)
{
	int status;

	REQUIRE(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child);
	REQUIRE(status == 0);
}

int cpu_hop(unsigned int turn)
{
	unsigned int skip = turn % CPU_COUNT(&usable_cpus);
	cpu_set_t one;
	int cpu = 0;

	while (!CPU_ISSET(cpu, &usable_cpus) || skip--)
		cpu++;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	REQUIRE(!sched_setaffinity(0, sizeof(one), &one));
	return cpu;
}

void cpu_burn(unsigned int ms)
{
	SPIN(ms * UINT64_C(1000), 200000);
}

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}
