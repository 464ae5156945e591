// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/crowd.h"
#include "harness/require.h"
#include "harness/scenario.h"

#define MAX_MEMBERS 64
#define DEFAULT_SECONDS 4

struct member {
	const char *name;
	pid_t pid;
	unsigned int min_rounds;
	volatile unsigned int rounds;
	volatile bool must_stop;
};

static struct member *members;
static unsigned int member_count;

static unsigned int setting(const char *name, unsigned int otherwise)
{
	const char *text = getenv(name);

	return text && *text ? strtoul(text, NULL, 0) : otherwise;
}

unsigned int stress_seed(void)
{
	return setting("STRESS_SEED", 1);
}

bool stress_is_quick(void)
{
	return setting("QUICK", 0);
}

void *shared_new(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	REQUIRE(memory != MAP_FAILED);
	return memory;
}

pid_t crowd_add(const char *name, crowd_round round, unsigned int number, unsigned int min_rounds)
{
	struct member *member;
	pid_t pid;

	members = members ?: shared_new(MAX_MEMBERS * sizeof(*members));
	REQUIRE(member_count < MAX_MEMBERS);
	member = &members[member_count++];
	*member = (struct member){ .name = name, .min_rounds = min_rounds };

	pid = fork();
	REQUIRE(pid >= 0);
	if (pid)
		return member->pid = pid;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	g_random_set_seed(stress_seed() * MAX_MEMBERS + member_count);
	while (!member->must_stop)
		member->rounds += round(number);
	_exit(0);
}

static bool all_have_done_enough(void)
{
	for (unsigned int i = 0; i < member_count; i++)
		if (members[i].rounds < members[i].min_rounds)
			return false;
	return true;
}

void crowd_run(void)
{
	const uint64_t end =
		monotonic_ns() + setting("STRESS_SECONDS", DEFAULT_SECONDS) * UINT64_C(1000000000);

	while (monotonic_ns() < end || !all_have_done_enough()) {
		REQUIRE(waitpid(-1, NULL, WNOHANG) == 0);
		usleep(100000);
	}

	fprintf(stderr, "# seed %u, rounds:", stress_seed());
	while (member_count--) {
		struct member *member = &members[member_count];

		member->must_stop = true;
		child_join(member->pid);
		fprintf(stderr, " %s %u", member->name, member->rounds);
	}
	fputc('\n', stderr);
}
