// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/slow/causes.h"
#include "analysis/weights.h"
#include "base/array.h"
#include "output/report/cause_key.h"
#include "output/report/columns.h"
#include "output/report/culprit_text.h"
#include "output/report/instance_causes.h"
#include "output/report/slow_text.h"

enum {
	CLASS,
	THRESHOLD,
	WEIGHT,
	EXTRA,
	RANK,
	KIND,
	CAUSE_KEY,
	CULPRIT_FUNCTION,
	SUMMARY,
	END
};

const struct column instance_cause_columns[] = {
	[CLASS] = { .key = "latency_class", .title = "CLASS" },
	[THRESHOLD] = { .key = "threshold_ns" },
	[WEIGHT] = { .key = "weight" },
	[EXTRA] = { .key = "extra_ns", .title = "EXTRA" },
	[RANK] = { .key = "cause_rank" },
	[KIND] = { .key = "cause_kind" },
	[CAUSE_KEY] = { .key = "cause_key" },
	[CULPRIT_FUNCTION] = { .key = "culprit_function" },
	[SUMMARY] = { .key = "cause_summary", .title = "CAUSE" },
	[END] = {},
};

struct ranked_cause {
	const struct cause *cause;
	unsigned int rank;
	char *summary;
};

struct split_progress {
	struct key key; /* its struct split */
	unsigned int listed; /* how many of its slow instances have had their rows */
};

struct instance_causes {
	struct splits splits;
	struct weights weights;
	GPtrArray *ranked; /* struct ranked_cause, of all the splits */
	GHashTable *cause_of; /* struct slow_instance -> struct ranked_cause */
	struct intern_set progress;
};

static void ranked_cause_free(void *ranked)
{
	g_free(((struct ranked_cause *)ranked)->summary);
	g_free(ranked);
}

static void explain_split(struct instance_causes *causes, struct document *document,
			  struct split *split)
{
	const struct trace *trace = causes->splits.trace;
	const GPtrArray *found = causes_find(split, trace);
	unsigned int rank = 0;

	split_note(document, split, trace);
	pointers_for_each(const struct cause, cause, found) {
		struct ranked_cause *ranked = g_new(struct ranked_cause, 1);
		struct explanation explanation;

		explanation_init(&explanation, cause, split, trace);
		*ranked = (struct ranked_cause){ cause, ++rank,
						 cause_summary(cause, &explanation, trace) };
		culprit_note(document, cause, trace);
		cause_note(document, cause, &explanation, trace);
		explanation_release(&explanation);

		g_ptr_array_add(causes->ranked, ranked);
		pointers_for_each(struct slow_instance, slow, cause->members)
			g_hash_table_insert(causes->cause_of, slow, ranked);
	}
}

int instance_causes_find(struct instance_causes **result, struct document *document,
			 struct trace *trace, const char *name, struct threshold above)
{
	struct instance_causes *causes = *result = g_new0(struct instance_causes, 1);
	int err;

	intern_set_init(&causes->progress, sizeof(struct split_progress), g_free);
	causes->ranked = g_ptr_array_new_with_free_func(ranked_cause_free);
	causes->cause_of = g_hash_table_new(NULL, NULL);
	/* Each pass replaces the trace's history, and the causes need that of the splits' last. */
	err = weights_find(&causes->weights, trace, intern_string(trace->names, name)) ?:
		      splits_build(&causes->splits, trace, name, above);
	if (err)
		return err;

	pointers_for_each(struct split, split, causes->splits.groups.all)
		explain_split(causes, document, split);
	if (above.ignores_preemption)
		document_note(document, "The threshold and the extra time leave out preemption.");
	if (isnan(causes->weights.of_normal))
		document_note(
			document,
			"The file does not show how many instances it stands for, so the weights do not add up to their number.");
	return 0;
}

void instance_causes_free(struct instance_causes *causes)
{
	g_hash_table_unref(causes->cause_of);
	g_ptr_array_unref(causes->ranked);
	intern_set_release(&causes->progress);
	splits_release(&causes->splits);
	g_free(causes);
}

static void put_cause(struct table *table, const struct column *columns,
		      const struct ranked_cause *ranked, const struct slow_instance *slow)
{
	const struct cause *cause = ranked->cause;
	g_autofree char *key = cause_key(cause, slow);

	table_u64(table, columns[RANK].key, CELL_ID, ranked->rank);
	table_string(table, columns[KIND].key, cause_kind_name(cause));
	table_string(table, columns[CAUSE_KEY].key, key);
	if (cause->culprit.function)
		table_name(table, columns[CULPRIT_FUNCTION].key, cause->culprit.function->label);
	table_string(table, columns[SUMMARY].key, ranked->summary);
}

static const struct slow_instance *next_slow(struct instance_causes *causes,
					     const struct split *split)
{
	struct split_progress *progress = intern_set_get(&causes->progress, KEY(split));

	return split_next_slow(split, &progress->listed);
}

void instance_causes_put(struct instance_causes *causes, struct table *table,
			 const struct column *columns, const struct instance *instance)
{
	const struct split *split = splits_find(&causes->splits, instance);
	const bool is_slow = split && splits_duration(&causes->splits, instance) > split->threshold;
	const struct slow_instance *slow = is_slow ? next_slow(causes, split) : NULL;
	const struct ranked_cause *ranked = g_hash_table_lookup(causes->cause_of, slow);
	const double weight = weights_of(&causes->weights, instance);

	if (split) {
		table_string(table, columns[CLASS].key, is_slow ? "slow" : "normal");
		table_u64(table, columns[THRESHOLD].key, CELL_TIME, split->threshold);
	}
	if (!isnan(weight))
		table_real(table, columns[WEIGHT].key, CELL_REAL, weight);
	if (!slow || !ranked)
		return;
	table_s64(table, columns[EXTRA].key, CELL_TIME_DELTA,
		  llround(split_extra_ns(split, &slow->totals)));
	put_cause(table, columns, ranked, slow);
}
