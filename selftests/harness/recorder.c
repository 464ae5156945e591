// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/recorder.h"
#include "harness/require.h"
#include "harness/shell.h"

static char *process_file(pid_t pid, const char *name)
{
	char *text;

	REQUIRE(g_file_get_contents(g_strdup_printf("/proc/%d/%s", pid, name), &text, NULL, NULL));
	return text;
}

void recorder_stop(void)
{
	REQUIRE(!kill(getppid(), SIGSTOP));
	while (!strstr(process_file(getppid(), "stat"), ") T "))
		usleep(1000);
}

void recorder_continue(void)
{
	REQUIRE(!kill(getppid(), SIGCONT));
}

unsigned int arenas_mapped(pid_t pid)
{
	return count_of(process_file(pid, "maps"), ARENA_NAME);
}

struct arena_header *own_arena(void)
{
	void *start = NULL;

	lines_for_each(line, process_file(getpid(), "maps"))
		if (!start && strstr(*line, ARENA_NAME))
			REQUIRE(sscanf(*line, "%p-", &start) == 1);
	REQUIRE(start);
	return start;
}

static unsigned int bits_set(const uint64_t *bits, uint32_t order)
{
	unsigned int count = 0;

	for (size_t i = 0; i < arena_bitmap_size(order) / sizeof(*bits); i++)
		count += __builtin_popcountll(__atomic_load_n(&bits[i], __ATOMIC_RELAXED));
	return count;
}

unsigned int rings_claimed(void)
{
	struct arena_header *arena = own_arena();

	return bits_set(arena_ring_bits(arena), arena->terms.order);
}

unsigned int chunks_claimed(void)
{
	struct arena_header *arena = own_arena();

	return bits_set(arena_chunk_bits(arena, arena->terms.order), arena->terms.order);
}

size_t arena_resident(void)
{
	struct arena_header *arena = own_arena();
	const size_t size = arena_size(arena->terms.order), page = getpagesize();
	g_autofree unsigned char *pages = g_malloc0(size / page + 1);
	size_t resident = 0;

	REQUIRE(!mincore(arena, size, pages));
	for (size_t i = 0; i < size / page; i++)
		resident += pages[i] & 1 ? page : 0;
	return resident;
}
