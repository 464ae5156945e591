// SPDX-License-Identifier: GPL-2.0
#include <link.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "record/probes/trap_cost.h"

#define ROUNDS 15

static G_GNUC_NO_INLINE void probed(void)
{
	__asm__ volatile("");
}

/* The first object is the program. */
static int find_offset(struct dl_phdr_info *program, size_t size G_GNUC_UNUSED, void *offset)
{
	for (int i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
		const uint64_t into = (uintptr_t)probed - program->dlpi_addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && into < segment->p_filesz)
			*(uint64_t *)offset = segment->p_offset + into;
	}
	return 1;
}

uint64_t trap_cost_offset(void)
{
	uint64_t offset = 0;

	dl_iterate_phdr(find_offset, &offset);
	return offset;
}

static int time_compare(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

uint64_t trap_cost_measure(void)
{
	uint64_t times[ROUNDS];

	for (int i = 0; i < ROUNDS; i++) {
		const uint64_t start = clock_perf_now();

		probed();
		times[i] = clock_perf_now() - start;
	}
	qsort(times, ROUNDS, sizeof(*times), time_compare);
	return times[ROUNDS / 2];
}
