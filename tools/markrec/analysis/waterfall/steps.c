// SPDX-License-Identifier: GPL-2.0
#include "analysis/waterfall/steps.h"
#include "base/array.h"

void step_free(struct step *step)
{
	instance_unref(step->instance);
	if (step->kind == STEP_RUN)
		costs_clear(&step->run.costs);
	else if (step->kind == STEP_WAIT)
		g_clear_pointer(&step->wait.blockers, g_ptr_array_unref);
	g_clear_pointer(&step->children, g_ptr_array_unref);
	g_free(step);
}

void steps_init(struct steps *steps, unsigned int limit)
{
	*steps = (struct steps){ .limit = limit };
	for (enum step_kind kind = 0; kind < STEP_KIND_COUNT; kind++)
		steps->kept[kind] = g_ptr_array_new_with_free_func((GDestroyNotify)step_free);
	intern_set_init(&steps->omissions, sizeof(struct omission), g_free);
}

void steps_release(struct steps *steps)
{
	for (enum step_kind kind = 0; kind < STEP_KIND_COUNT; kind++)
		g_ptr_array_unref(steps->kept[kind]);
	intern_set_release(&steps->omissions);
}

static uint64_t weight_of(const struct step *step)
{
	return step->kind == STEP_RUN ? step->run.samples : step->end - step->start;
}

/* A span must not lose to one inside it that is as long. */
static int weight_compare(const void *left, const void *right)
{
	const struct step *a = *(struct step *const *)left, *b = *(struct step *const *)right;

	if (weight_of(a) != weight_of(b))
		return COMPARE(weight_of(b), weight_of(a));
	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	return a->kind == STEP_SPAN ? COMPARE(a->instance->depth, b->instance->depth) : 0;
}

static void omit(struct steps *steps, const struct step *step)
{
	const struct instance *span = step->kind == STEP_SPAN ? step->instance : NULL;
	struct omission *omission = intern_set_get(
		&steps->omissions, KEY(&steps->kept[step->kind], span ? span->name : NULL));

	omission->kind = step->kind;
	omission->count++;
	if (step->kind == STEP_RUN)
		omission->samples += step->run.samples;
	else if (!span || !span->status)
		omission->ns += step->end - step->start;
}

void steps_trim(struct steps *steps, enum step_kind kind)
{
	GPtrArray *kept = steps->kept[kind];

	if (kept->len <= steps->limit)
		return;
	g_ptr_array_sort(kept, weight_compare);
	for (unsigned int i = steps->limit; i < kept->len; i++)
		omit(steps, g_ptr_array_index(kept, i));
	g_ptr_array_set_size(kept, (int)steps->limit);
}

/* A sample or a marker at the very start of a wait came before it, and so did a sample at a marker. */
void steps_add(struct steps *steps, struct step step)
{
	if (step.kind == STEP_WAIT)
		step.sequence = UINT64_MAX;
	else if (step.kind != STEP_RUN)
		step.sequence = ++steps->added;
	g_ptr_array_add(steps->kept[step.kind], g_memdup2(&step, sizeof(step)));
	if (steps->kept[step.kind]->len >= 2 * steps->limit)
		steps_trim(steps, step.kind);
}

static int omission_compare(const void *left, const void *right)
{
	const struct omission *a = *(void *const *)left, *b = *(void *const *)right;

	return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(b->ns, a->ns);
}

void steps_sort_omissions(struct steps *steps)
{
	g_ptr_array_sort(steps->omissions.all, omission_compare);
}
