// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "arena.h"

/* The low bits of the current arena's address. One word, so that threads can race to change it. */
#define MAPPED_ORDER 0x1f
#define OWN_MAKING 0x20
#define TAGS (MAPPED_ORDER | OWN_MAKING)

static _Atomic uintptr_t current;
static const union arena_pulse *_Atomic status_pulse;

static struct arena_header *header_of(uintptr_t tagged)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the tags need a number. */
	return (struct arena_header *)(tagged & ~(uintptr_t)TAGS);
}

bool perfmark_arena_get(struct arena *arena)
{
	const uintptr_t tagged = current;

	if (!tagged)
		return false;

	arena->header = header_of(tagged);
	arena->pulse = &arena->header->terms.pulse;
	arena->recorder_pulse = tagged & OWN_MAKING ? status_pulse : arena->pulse;
	arena->order = __atomic_load_n(&arena->header->terms.order, __ATOMIC_RELAXED);
	arena->order = MIN(arena->order, (uint32_t)(tagged & MAPPED_ORDER));
	return arena_pulse_beats(pulse_read(arena->pulse)) &&
	       arena_pulse_beats(pulse_read(arena->recorder_pulse));
}

bool perfmark_arena_adopt(struct arena_header *header, uint32_t order,
			  const union arena_pulse *pulse)
{
	uintptr_t none = 0;

	status_pulse = pulse;
	return atomic_compare_exchange_strong(&current, &none,
					      (uintptr_t)header | order | OWN_MAKING);
}

/*
 * Reusing the address keeps the process from growing with each attach. Racing threads then map the
 * same file in the same place, which does no harm. A ring of the old arena knows by the pulse that
 * it is stale, and a marker that is still in flight there can damage only markers.
 */
int perfmark_arena_map(int fd, uint32_t order, uint32_t answer)
{
	const size_t size = (size_t)arena_size(order);
	uintptr_t old = current;
	const bool fits = old && (old & MAPPED_ORDER) >= order;
	struct arena_header *at;

	if (size != arena_size(order))
		return -ENOMEM;
	at = mmap(fits ? header_of(old) : NULL, size, PROT_READ | PROT_WRITE,
		  MAP_SHARED | (fits ? MAP_FIXED : 0), fd, 0);
	if (at == MAP_FAILED)
		return -errno;

	__atomic_fetch_or(&at->answers, answer, __ATOMIC_RELAXED);
	if (fits)
		atomic_compare_exchange_strong(&current, &old, old & ~(uintptr_t)OWN_MAKING);
	else if (!atomic_compare_exchange_strong(&current, &old, (uintptr_t)at | order))
		munmap(at, size);
	return 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes. */
static uint32_t claim_in_word(uint64_t *bits, uint32_t word, uint32_t limit)
{
	uint64_t taken = __atomic_load_n(&bits[word], __ATOMIC_RELAXED);

	while (~taken) {
		const uint32_t index = word * 64 + (uint32_t)__builtin_ctzll(~taken);
		const uint64_t bit = UINT64_C(1) << index % 64;

		if (index >= limit)
			break;
		if (!(__atomic_fetch_or(&bits[word], bit, __ATOMIC_ACQUIRE) & bit))
			return index;
		taken |= bit | __atomic_load_n(&bits[word], __ATOMIC_RELAXED);
	}
	return ARENA_NONE;
}

uint32_t perfmark_arena_claim(uint64_t *bits, uint32_t limit, uint32_t start)
{
	const uint32_t words = (limit + 63) / 64;
	uint32_t index = ARENA_NONE, word = start / 64;

	for (uint32_t left = words; left && index == ARENA_NONE; left--, word++) {
		word = word < words ? word : 0;
		index = claim_in_word(bits, word, limit);
	}
	return index;
}
