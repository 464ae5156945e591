// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: canary overflow|undefined|leak|race
 * Commits that fault in a child whose standard error goes nowhere, and succeeds.
 */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEAKS 100

static char *volatile block;
static volatile int number = INT_MAX;

static void *write_number(void *done)
{
	number = 0;
	__atomic_store_n((int *)done, 1, __ATOMIC_RELAXED);
	return NULL;
}

/* A relaxed flag keeps the two writes apart in time, and orders nothing. */
static void race(void)
{
	pthread_t thread;
	int done = 0;

	if (pthread_create(&thread, NULL, write_number, &done))
		return;
	while (!__atomic_load_n(&done, __ATOMIC_RELAXED))
		usleep(1000);
	number = 1;
	pthread_join(thread, NULL);
}

static void commit(const char *fault)
{
	block = malloc(1);
	if (!strcmp(fault, "overflow"))
		block[1] = 0;
	if (!strcmp(fault, "undefined"))
		number++;
	for (int i = 0; !strcmp(fault, "leak") && i < LEAKS; i++)
		block = malloc(1);
	if (!strcmp(fault, "race"))
		race();
}

int main(int argc, char **argv)
{
	if (argc > 1 && !fork()) {
		dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
		commit(argv[1]);
		return EXIT_SUCCESS;
	}
	wait(NULL);
	return EXIT_SUCCESS;
}
