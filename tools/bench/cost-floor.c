// SPDX-License-Identifier: GPL-2.0
/* The least that a marker can cost: reading the CPU's counter, and a 32-byte store. */
#include "cost.h"
#include "proto/ring.h"

/* Small enough to stay in the cache. */
#define ENTRIES 512

static struct entry {
	uint64_t stamp;
	uint64_t value;
	char text[16];
} entries[ENTRIES];

static void store(uint64_t value)
{
	entries[value % ENTRIES] = (struct entry){ ring_counter(), value, TEXT };
	__asm__ __volatile__("" : : "r"(entries) : "memory");
}

DEFINE_CALL(marker, store(i))

int main(int argc, char **argv)
{
	static const struct call calls[] = { { "marker", marker }, {} };

	return cost_main(argc, argv, calls);
}
