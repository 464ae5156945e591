// SPDX-License-Identifier: GPL-2.0
#include "analysis/waterfall/nest.h"
#include "base/array.h"

/* The spans of a lane nest properly. Each thread is one, and the async spans share another. */
#define LANE_ASYNC (UINT64_C(1) << 32)
#define LANE_SUSPENDED (LANE_ASYNC + 1)

struct nesting {
	struct steps *steps;
	struct step *root;
	GHashTable *spans; /* an instance -> its step */
	GPtrArray *lanes; /* the steps of spans, by lane and start */
};

struct run {
	struct key key;
	struct step step;
};

static void adopt(struct step *parent, struct step *child)
{
	parent->children = parent->children ?: g_ptr_array_new();
	g_ptr_array_add(parent->children, child);
	child->parent = parent;
}

static struct step *nearest_kept(const struct nesting *nesting, const struct instance *instance)
{
	for (; instance && instance != nesting->root->instance; instance = instance->parent) {
		struct step *step = g_hash_table_lookup(nesting->spans, instance);

		if (step)
			return step;
	}
	return nesting->root;
}

static uint64_t lane_of(const struct step *span)
{
	if (span->instance->was_suspended)
		return LANE_SUSPENDED;
	return span->instance->kind == SPAN_ASYNC ? LANE_ASYNC : span->tid;
}

static int lane_compare(const void *left, const void *right)
{
	const struct step *a = *(struct step *const *)left, *b = *(struct step *const *)right;

	if (lane_of(a) != lane_of(b))
		return COMPARE(lane_of(a), lane_of(b));
	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	return COMPARE(a->instance->ordinal, b->instance->ordinal);
}

static struct step *around_in_lane(const struct nesting *nesting, uint64_t lane, uint64_t start,
				   uint64_t end)
{
	unsigned int low = 0, high = nesting->lanes->len;
	struct step *step;

	while (low < high) {
		const unsigned int middle = low + (high - low) / 2;

		step = g_ptr_array_index(nesting->lanes, middle);
		if (lane_of(step) < lane || (lane_of(step) == lane && step->start <= start))
			low = middle + 1;
		else
			high = middle;
	}
	step = low ? g_ptr_array_index(nesting->lanes, low - 1) : NULL;
	for (; step && step != nesting->root && lane_of(step) == lane; step = step->parent)
		if (step->end >= end)
			return step;
	return NULL;
}

/* The innermost span that holds all of that time of the thread. */
static struct step *around(const struct nesting *nesting, uint32_t tid, uint64_t start,
			   uint64_t end)
{
	struct step *own = around_in_lane(nesting, tid, start, end);

	own = own ?: around_in_lane(nesting, LANE_SUSPENDED, start, end);
	return own ?: around_in_lane(nesting, LANE_ASYNC, start, end) ?: nesting->root;
}

static void nest_spans(const struct nesting *nesting)
{
	const GPtrArray *spans = nesting->steps->kept[STEP_SPAN];

	pointers_for_each(struct step, span, spans) {
		g_hash_table_insert(nesting->spans, span->instance, span);
		/* Above a thread's own span, several fibers overlap, and time does not tell which ran. */
		if (span->instance->kind != SPAN_COMPLETE &&
		    (!span->instance->was_suspended ||
		     instance_may_be_unattended(nesting->root->instance)))
			g_ptr_array_add(nesting->lanes, span);
	}
	pointers_for_each(struct step, span, spans)
		adopt(nearest_kept(nesting, span->instance->parent), span);
	g_ptr_array_sort(nesting->lanes, lane_compare);
}

static int time_compare(const void *left, const void *right)
{
	const struct step *a = *(struct step *const *)left, *b = *(struct step *const *)right;

	return a->start != b->start ? COMPARE(a->start, b->start) :
				      COMPARE(a->sequence, b->sequence);
}

static GPtrArray *put_in_order(struct step *root)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	GPtrArray *in_order = g_ptr_array_new();

	g_ptr_array_add(pending, root);
	while (pending->len) {
		struct step *step = g_ptr_array_steal_index(pending, pending->len - 1);

		step->depth = step->parent ? step->parent->depth + 1 : 0;
		g_ptr_array_add(in_order, step);
		if (!step->children)
			continue;
		g_ptr_array_sort(step->children, time_compare);
		for (unsigned int i = step->children->len; i; i--)
			g_ptr_array_add(pending, g_ptr_array_index(step->children, i - 1));
	}
	return in_order;
}

/* The children are in order. */
static const struct step *last_child_before(const struct step *parent, uint64_t time)
{
	unsigned int low = 0, high = parent->children ? parent->children->len : 0;

	while (low < high) {
		const unsigned int middle = low + (high - low) / 2;
		const struct step *child = g_ptr_array_index(parent->children, middle);

		if (child->start < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? g_ptr_array_index(parent->children, low - 1) : NULL;
}

/* A sample stands for the time that leads up to it. */
static void add_to_run(const struct nesting *nesting, struct intern_set *runs,
		       const struct step_sample *sample)
{
	struct step *parent = around(nesting, sample->tid, sample->time - 1, sample->time);
	struct run *run = intern_set_get(runs, KEY(parent, last_child_before(parent, sample->time),
						   GUINT_TO_POINTER(sample->tid)));

	if (!run->step.parent)
		run->step = (struct step){ STEP_RUN, sample->tid, sample->time, .parent = parent };
	run->step.end = MAX(run->step.end, sample->time);
	run->step.run.samples++;
	costs_add(&run->step.run.costs,
		  (struct cost){ COST_SAMPLE, sample->stack, NULL, 1, sample->period });
}

static void nest_runs(const struct nesting *nesting, const GArray *samples)
{
	struct intern_set runs;

	intern_set_init(&runs, sizeof(struct run), g_free);
	array_for_each(const struct step_sample, sample, samples)
		add_to_run(nesting, &runs, sample);
	pointers_for_each(const struct run, run, runs.all)
		steps_add(nesting->steps, run->step);
	intern_set_release(&runs);

	steps_trim(nesting->steps, STEP_RUN);
	pointers_for_each(struct step, run, nesting->steps->kept[STEP_RUN])
		adopt(run->parent, run);
}

GPtrArray *steps_nest(struct steps *steps, struct step *root, const GArray *samples)
{
	g_autoptr(GHashTable) spans = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) lanes = g_ptr_array_new();
	const struct nesting nesting = { steps, root, spans, lanes };

	for (enum step_kind kind = 0; kind < STEP_KIND_COUNT; kind++)
		steps_trim(steps, kind);
	nest_spans(&nesting);
	pointers_for_each(struct step, marker, steps->kept[STEP_MARKER])
		adopt(nearest_kept(&nesting, marker->instance), marker);
	pointers_for_each(struct step, wait, steps->kept[STEP_WAIT])
		adopt(around(&nesting, wait->tid, wait->start, wait->end), wait);

	/* Runs lie between the other steps, so those are sorted first. */
	g_ptr_array_unref(put_in_order(root));
	nest_runs(&nesting, samples);
	return put_in_order(root);
}
