// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/plot/flame.h"
#include "base/array.h"

/* A frame that holds less than this part of the greatest change would not fill a pixel. */
#define VISIBLE_PART 2000

/* The innermost frames of a deeper stack are left out. */
#define MAX_DEPTH_DRAWN 256

struct addition {
	struct flame *flame;
	enum flame_side side;
	double ns;
	struct flame_node *node; /* the one reached so far */
};

struct frame {
	enum node_kind kind;
	const struct name *label;
};

static void node_free(void *data)
{
	struct flame_node *node = data;

	g_clear_pointer(&node->children, g_ptr_array_unref);
	g_free(node);
}

void flame_init(struct flame *flame, struct intern_table *labels)
{
	*flame = (struct flame){ .labels = labels };
	intern_set_init(&flame->nodes, sizeof(struct flame_node), node_free);
}

void flame_release(struct flame *flame)
{
	intern_set_release(&flame->nodes);
}

/* Returns false if a closed graph has no such child. */
static bool descend(struct addition *addition, struct frame frame, double ns)
{
	struct flame *flame = addition->flame;
	const struct name *label =
		flame->labels ? intern_copy(flame->labels, frame.label) : frame.label;
	const struct key key = KEY(label, addition->node, GINT_TO_POINTER(frame.kind));
	struct flame_node *node = flame->is_closed ? intern_set_find(&flame->nodes, key) :
						     intern_set_get(&flame->nodes, key);

	if (!node)
		return false;
	node->kind = frame.kind;
	node->label = label;
	node->parent = addition->node;
	node->depth = node->parent ? node->parent->depth + 1 : 0;
	node->ns[addition->side] += ns;
	addition->node = node;
	return true;
}

/* The frames are in a ring, the innermost first, so that it keeps the outermost of too many. */
static void add_frames(struct addition addition, struct flame_branch branch,
		       const struct frame frames[MAX_DEPTH_DRAWN], size_t count)
{
	const struct frame groups[] = { { branch.root, NULL },
					{ branch.thread, branch.comm },
					{ branch.state, NULL } };

	for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
		if (groups[i].kind && !descend(&addition, groups[i], count ? 0 : addition.ns))
			return;
	for (size_t i = 1; i <= MIN(count, MAX_DEPTH_DRAWN); i++)
		if (!descend(&addition, frames[(count - i) % MAX_DEPTH_DRAWN], addition.ns))
			return;
}

void flame_add(struct flame *flame, enum flame_side side, struct flame_branch branch,
	       const struct stack *stack, double ns)
{
	struct frame frames[MAX_DEPTH_DRAWN];
	size_t count = 0;

	for (; stack; stack = stack->caller)
		frames[count++ % MAX_DEPTH_DRAWN] =
			(struct frame){ stack->function->in_kernel ? NODE_KERNEL_FUNCTION :
								     NODE_FUNCTION,
					stack->function->label };
	add_frames((struct addition){ flame, side, ns, NULL }, branch, frames, count);
}

void flame_scale(struct flame *flame, enum flame_side side, double factor)
{
	pointers_for_each(struct flame_node, node, flame->nodes.all)
		node->ns[side] *= factor;
}

static int weight_compare(const void *left, const void *right)
{
	const struct flame_node *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->depth, b->depth);
}

/* A node is made after its parent, so going backwards finishes its weight before it is passed on. */
static void weigh(const GPtrArray *nodes, bool takes_decreases)
{
	for (unsigned int i = nodes->len; i--;) {
		struct flame_node *node = g_ptr_array_index(nodes, i);
		const double change = node->ns[FLAME_AFTER] - node->ns[FLAME_BEFORE];

		node->weight = MAX(node->weight, takes_decreases ? fabs(change) : change);
		if (node->parent)
			node->parent->weight = MAX(node->parent->weight, node->weight);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH_DRAWN bounds it. */
static void list_from(GPtrArray *list, struct flame_node *node)
{
	g_ptr_array_add(list, node);
	if (node->children)
		pointers_for_each(struct flame_node, child, node->children)
			list_from(list, child);
}

GPtrArray *flame_list(struct flame *flame, unsigned int limit, bool takes_decreases)
{
	g_autoptr(GPtrArray) by_weight = g_ptr_array_new();
	GPtrArray *list = g_ptr_array_new();
	double least = 0;

	weigh(flame->nodes.all, takes_decreases);
	g_ptr_array_extend(by_weight, flame->nodes.all, NULL, NULL);
	g_ptr_array_sort(by_weight, weight_compare);
	pointers_for_each(struct flame_node, node, by_weight) {
		least = MAX(least, node->weight / VISIBLE_PART);
		if (!node->parent)
			continue;
		if (node->weight <= least || !limit--)
			break;
		node->parent->children = node->parent->children ?: g_ptr_array_new();
		g_ptr_array_add(node->parent->children, node);
	}

	for (enum node_kind root = NODE_ON_CPU; root <= NODE_WAITED_FOR; root++) {
		struct flame_node *node =
			intern_set_find(&flame->nodes, KEY(NULL, NULL, GINT_TO_POINTER(root)));

		if (node)
			list_from(list, node);
	}
	return list;
}
