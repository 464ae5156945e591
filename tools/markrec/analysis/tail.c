// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "analysis/stats.h"
#include "analysis/tail.h"
#include "analysis/tree.h"
#include "base/array.h"
#include "base/diagnostic.h"

#define MIN_ONCE_SAMPLED 10
#define DEFAULT_PERCENTILE 99

static bool is_subject(const struct tails *tails, const struct instance *instance)
{
	return instance->name == tails->name && !instance_is_counted_around(instance);
}

static int measure(void *context, struct instance *instance)
{
	const uint64_t duration = instance_duration(instance);
	struct tails *tails = context;
	struct tail *tail;

	if (!is_subject(tails, instance))
		return 0;

	tail = intern_set_get(&tails->groups, KEY(instance->group));
	if (!tail->slow) {
		tail->slow = g_ptr_array_new();
		tail->durations = array_of(uint64_t);
		tail->once_sampled = array_of(uint64_t);
	}
	if (instance->flaw || instance->is_blind) {
		tail->left_out++;
	} else {
		g_array_append_val(tail->durations, duration);
		if (instance->samples == 1 &&
		    (double)duration < tails->study->survey.ns_per_sample / 2)
			g_array_append_val(tail->once_sampled, duration);
	}
	return rows_check_count(tails->groups.all->len, tails->study);
}

static uint64_t median_below(const GArray *durations, uint64_t threshold)
{
	unsigned int below = 0;

	array_for_each(const uint64_t, duration, durations)
		below += *duration <= threshold;
	return stats_percentile((GArray *)durations, 50.0 * below / durations->len);
}

static void set_threshold(struct tail *tail, struct threshold above, const struct study *study)
{
	const double ns_per_sample = study->survey.ns_per_sample;
	tail->count = tail->durations->len;
	if (tail->count) {
		tail->median = study_is_selection(study) ? median_below(tail->durations, above.ns) :
							   stats_percentile(tail->durations, 50);
		tail->threshold =
			above.ns ? above.ns : stats_percentile(tail->durations, above.percent);
	}
	/* Only where the usual instance has no sample. */
	if (tail->once_sampled->len >= MIN_ONCE_SAMPLED &&
	    (double)tail->median < ns_per_sample / 4) {
		const uint64_t sampled = stats_percentile(tail->once_sampled, 50);

		tail->sample_cost = sampled - MIN(sampled, tail->median);
	}
	g_clear_pointer(&tail->durations, g_array_unref);
	g_clear_pointer(&tail->once_sampled, g_array_unref);
}

static int part_with(void *context, struct instance *instance)
{
	struct tails *tails = context;
	struct tail *tail = is_subject(tails, instance) ?
				    intern_set_find(&tails->groups, KEY(instance->group)) :
				    NULL;
	struct slow_instance slow;

	if (!tail || instance->flaw || instance->is_blind)
		return 0;

	if (!tail->features.all)
		intern_set_init(&tail->features, sizeof(struct span_feature), g_free);
	traits_find(tails->traits, &tail->features, tails->study, instance);
	slow = (struct slow_instance){
		.usage = usage_of(tails->study, instance),
		.value = instance->value,
		.place = tail->normal.instances + tail->slow->len,
		.start = instance->start,
		.end = instance->end,
	};

	array_for_each(const struct trait, trait, tails->traits) {
		if (!trait->feature->seen++)
			trait->feature->first_place = slow.place;
		trait->feature->last_place = slow.place;
	}

	if (instance_duration(instance) > tail->threshold) {
		slow.traits = g_array_copy(tails->traits);
		g_ptr_array_add(tail->slow, g_memdup2(&slow, sizeof(slow)));
		return 0;
	}
	usage_add(&tail->normal, &slow.usage);
	array_for_each(const struct trait, trait, tails->traits)
		presence_add(&trait->feature->normal, trait->presence);
	return 0;
}

/* In a selection, those that came between two are not in the file. */
static bool follows_closely(const struct tail *tail, const struct slow_instance *before,
			    const struct slow_instance *after, bool is_selection)
{
	if (is_selection)
		return after->end - before->end < 3 * tail->median ||
		       after->start - before->end < 3 * tail->median;
	return after->place - before->place <= 2;
}

static void weigh_bursts(const struct tail *tail, bool is_selection)
{
	struct slow_instance **slow = (struct slow_instance **)tail->slow->pdata;

	for (unsigned int first = 0, end = 1; first < tail->slow->len; end++) {
		const unsigned int size = end - first;

		if (end < tail->slow->len &&
		    follows_closely(tail, slow[end - 1], slow[end], is_selection))
			continue;
		while (first < end)
			slow[first++]->weight = 1.0 / size;
	}
}

static void tail_free(void *data)
{
	struct tail *tail = data;

	pointers_for_each(struct slow_instance, slow, tail->slow) {
		g_array_unref(slow->traits);
		g_free(slow);
	}
	g_ptr_array_unref(tail->slow);
	intern_set_release(&tail->features);
	g_free(tail);
}

static int tail_compare(const void *left, const void *right)
{
	return COMPARE((*(struct tail *const *)right)->count, (*(struct tail *const *)left)->count);
}

/* A selection has no percentiles, so its default is the threshold that it was made with. */
static int settle_threshold(const struct study *study, const char *name, struct threshold *above)
{
	if (above->ns)
		return 0;
	if (!study_is_selection(study)) {
		above->percent = above->percent > 0 ? above->percent : DEFAULT_PERCENTILE;
		return 0;
	}

	array_for_each(const struct keep_rule, kept, study->file.header->keep_rules)
		if (!strcmp(kept->span, name) && above->percent <= 0)
			above->ns = kept->above_ns;
	if (above->ns)
		return 0;
	note("%s is a selection from --keep-slow, so its percentiles are not the run's",
	     study->file.name);
	suggest("--above with a time, such as 5ms");
	return -EINVAL;
}

int tails_build(struct tails *tails, struct study *study, const char *name, struct threshold above)
{
	const struct observer first = { .context = tails, .instance = measure };
	const struct observer second = { tails, NEED_STACKS | NEED_WAITS | NEED_CONTENTS,
					 .instance = part_with };
	int err;

	tails->study = study;
	tails->name = intern_string(study->names, name);
	tails->traits = array_of(struct trait);
	intern_set_init(&tails->groups, sizeof(struct tail), tail_free);

	err = study_require_span(study, tails->name) ?: settle_threshold(study, name, &above);
	if (err)
		return err;

	err = study_read(study, &first);
	pointers_for_each(struct tail, tail, tails->groups.all)
		set_threshold(tail, above, study);
	if (err)
		return err;

	err = study_read(study, &second);
	pointers_for_each(const struct tail, tail, tails->groups.all)
		weigh_bursts(tail, study_is_selection(study));
	g_ptr_array_sort(tails->groups.all, tail_compare);
	return err;
}

void tails_release(struct tails *tails)
{
	intern_set_release(&tails->groups);
	g_array_unref(tails->traits);
}
