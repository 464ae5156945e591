// SPDX-License-Identifier: GPL-2.0
#include "analysis/span_tree.h"
#include "base/array.h"

static void row_free(void *data)
{
	struct row *row = data;

	aggregate_release(&row->aggregate);
	g_clear_pointer(&row->children, g_ptr_array_unref);
	g_free(row);
}

static struct row *row_get(struct span_tree *tree, const struct instance *instance,
			   struct row *parent)
{
	struct row *row = intern_set_get(&tree->rows, KEY(instance->name, instance->group, parent));

	if (!row->first_time) {
		row->first_time = MAX(instance->start, 1);
		row->kind = instance->kind;
		row->depth = parent ? parent->depth + 1 : 0;
	} else if (row->kind == SPAN_COMPLETE) {
		row->kind = instance->kind;
	}
	return row;
}

static struct row *row_known(const struct span_tree *tree, const struct instance *instance)
{
	return instance ? instance->slots[tree->slot].data : NULL;
}

/* An open instance keeps its row, so each is looked up once. */
static struct row *row_of(struct span_tree *tree, struct instance *instance)
{
	while (!row_known(tree, instance)) {
		struct instance *next = instance;

		while (next->parent && !row_known(tree, next->parent))
			next = next->parent;
		next->slots[tree->slot].data =
			instance_is_recursive(next) ?
				row_known(tree, next->recursion) :
				row_get(tree, next, row_known(tree, next->parent));
	}
	return row_known(tree, instance);
}

static int on_instance(void *context, struct instance *instance)
{
	struct span_tree *tree = context;
	struct row *row =
		tree->shape == TREE_FLAT ? row_get(tree, instance, NULL) : row_of(tree, instance);

	aggregate_add(&row->aggregate, instance);
	return trace_check_rows(tree->trace, tree->rows.all->len);
}

static void on_marker(void *context, const struct record *record, struct span_context where)
{
	const struct instance *around = span_context_innermost(where);
	const struct marker *marker = &record->marker;
	const int64_t level = (int64_t)marker->value;
	struct span_tree *tree = context;
	struct gauge *gauge;

	if (marker->kind != PERFMARK_KIND_GAUGE)
		return;

	gauge = intern_set_get(&tree->gauges, KEY(marker_intern(tree->trace->names, marker),
						  around ? around->group : NULL));
	gauge->min = gauge->count ? MIN(gauge->min, level) : level;
	gauge->max = gauge->count ? MAX(gauge->max, level) : level;
	gauge->sum += (long double)level;
	gauge->count++;
}

static void on_sample(void *context, const struct record *sample, const struct stack *stack,
		      struct span_context where)
{
	struct span_tree *tree = context;

	tree->samples_outside += !where.span && !where.async;
	costs_add(&tree->profile, (struct cost){ COST_SAMPLE, stack, NULL, 1, sample->period });
}

/* Phases keep the program's order. */
static int row_compare_reversed(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	if (a->kind != SPAN_PHASE && a->aggregate.total_ns != b->aggregate.total_ns)
		return COMPARE(a->aggregate.total_ns, b->aggregate.total_ns);
	return COMPARE(b->first_time, a->first_time);
}

static void put_in_order(struct span_tree *tree)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();

	pointers_for_each(struct row, row, tree->rows.all) {
		if (row->parent && !row->parent->children)
			row->parent->children = g_ptr_array_new();
		g_ptr_array_add(row->parent ? row->parent->children : pending, row);
	}

	g_ptr_array_sort(pending, row_compare_reversed);
	while (pending->len) {
		struct row *row = g_ptr_array_steal_index(pending, pending->len - 1);

		g_ptr_array_add(tree->in_order, row);
		if (row->children) {
			g_ptr_array_sort(row->children, row_compare_reversed);
			g_ptr_array_extend(pending, row->children, NULL, NULL);
		}
	}
}

static void reset_rows(void *context)
{
	struct span_tree *tree = context;

	intern_set_release(&tree->rows);
	intern_set_init(&tree->rows, sizeof(struct row), row_free);
}

static void reset_totals(void *context)
{
	struct span_tree *tree = context;

	intern_set_release(&tree->gauges);
	intern_set_init(&tree->gauges, sizeof(struct gauge), g_free);
	costs_clear(&tree->profile);
	tree->samples_outside = 0;
}

int span_tree_build(struct span_tree *tree, struct trace *trace, enum tree_shape shape)
{
	const struct observer observers[] = {
		{ tree, .instance = on_instance, .restart = reset_rows, .slot = &tree->slot },
		{ tree, NEED_FUNCTIONS, NULL, on_marker, on_sample, .restart = reset_totals },
	};
	int err;

	*tree = (struct span_tree){ .trace = trace, .shape = shape, .in_order = g_ptr_array_new() };
	reset_rows(tree);
	reset_totals(tree);
	err = trace_replay(trace, observers, shape == TREE_FLAT ? 1 : 2);
	if (!err)
		put_in_order(tree);
	return err;
}

void span_tree_release(struct span_tree *tree)
{
	intern_set_release(&tree->rows);
	intern_set_release(&tree->gauges);
	g_ptr_array_unref(tree->in_order);
	costs_clear(&tree->profile);
}
