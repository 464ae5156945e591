// SPDX-License-Identifier: GPL-2.0
#include "symbols/mappings.h"

/* A treap: ordered by address, and a heap by priority. No recording can foresee the priorities. */
struct mappings {
	struct mapping mapping;
	struct mappings *left, *right;
	uint32_t references;
	uint32_t priority;
};

struct mappings *mappings_ref(struct mappings *set)
{
	if (set)
		set->references++;
	return set;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree. */
void mappings_unref(struct mappings *set)
{
	if (!set || --set->references)
		return;

	mappings_unref(set->left);
	mappings_unref(set->right);
	g_clear_pointer(&set->mapping.saved, g_rc_box_release);
	g_free(set);
}

static struct mappings *node_new(struct mapping mapping, uint32_t priority)
{
	struct mappings *node = g_new(struct mappings, 1);

	if (mapping.saved)
		g_rc_box_acquire(mapping.saved);
	*node = (struct mappings){ mapping, .references = 1, .priority = priority };
	return node;
}

/* Trades a reference to the node for one to a node that no other set has. */
static struct mappings *node_own(struct mappings *node)
{
	struct mappings *copy;

	if (node->references == 1)
		return node;

	copy = node_new(node->mapping, node->priority);
	copy->left = mappings_ref(node->left);
	copy->right = mappings_ref(node->right);
	node->references--;
	return copy;
}

/* Takes the set apart into the mappings that start below the address, and the rest. */
static void split(struct mappings *set, uint64_t address, struct mappings **below,
		  struct mappings **rest)
{
	while (set) {
		set = node_own(set);
		if (set->mapping.start < address) {
			*below = set;
			below = &set->right;
			set = set->right;
		} else {
			*rest = set;
			rest = &set->left;
			set = set->left;
		}
	}
	*below = NULL;
	*rest = NULL;
}

static struct mappings *join(struct mappings *low, struct mappings *high)
{
	struct mappings *set, **link = &set;

	while (low && high) {
		if (low->priority > high->priority) {
			*link = node_own(low);
			link = &(*link)->right;
			low = *link;
		} else {
			*link = node_own(high);
			link = &(*link)->left;
			high = *link;
		}
	}
	*link = low ?: high;
	return set;
}

void mappings_insert(struct mappings **set, struct mapping added)
{
	const struct mapping *first = mappings_previous(*set, added.start);
	const struct mapping *last = mappings_previous(*set, added.end);
	struct mappings *pieces = node_new(added, g_random_int()), *below, *covered, *above;
	struct mapping piece;
	uint64_t from = added.start;

	if (first && first->end > added.start) {
		piece = *first;
		piece.end = added.start;
		from = piece.start;
		pieces = join(node_new(piece, g_random_int()), pieces);
	}
	if (last && last->end > added.end) {
		piece = *last;
		piece.offset += added.end - piece.start;
		piece.start = added.end;
		pieces = join(pieces, node_new(piece, g_random_int()));
	}

	split(*set, from, &below, &above);
	split(above, added.end, &covered, &above);
	mappings_unref(covered);
	*set = join(join(below, pieces), above);
}

const struct mapping *mappings_next(const struct mappings *set, uint64_t address)
{
	const struct mapping *found = NULL;

	while (set) {
		if (set->mapping.end <= address) {
			set = set->right;
			continue;
		}
		found = &set->mapping;
		if (found->start <= address)
			break;
		set = set->left;
	}
	return found;
}

const struct mapping *mappings_previous(const struct mappings *set, uint64_t address)
{
	const struct mapping *found = NULL;

	while (set) {
		if (set->mapping.start < address) {
			found = &set->mapping;
			set = set->right;
		} else {
			set = set->left;
		}
	}
	return found;
}
