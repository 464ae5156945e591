// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "harness/ordering.h"
#include "harness/require.h"
#include "harness/stream.h"

struct checker {
	struct ordering ordering;
	GHashTable *letters; /* tid -> the last marker's text */
	GHashTable *cpus; /* tid -> its CPU then */
};

static struct checker checker_new(void)
{
	return (struct checker){
		.letters = g_hash_table_new(NULL, NULL),
		.cpus = g_hash_table_new(NULL, NULL),
	};
}

static void see_marker(struct checker *checker, int tid, int cpu, const char *text)
{
	void *key = GINT_TO_POINTER(tid);

	REQUIRE(!strcmp(text, "a") || !strcmp(text, "b"));
	checker->ordering.markers++;
	if (g_hash_table_insert(checker->letters, key, GINT_TO_POINTER(*text)))
		checker->ordering.threads++;
	else if (g_hash_table_lookup(checker->cpus, key) != GINT_TO_POINTER(cpu))
		checker->ordering.migrations++;
	g_hash_table_insert(checker->cpus, key, GINT_TO_POINTER(cpu));
}

static void see_sample(struct checker *checker, int tid, const char *location)
{
	const int marked =
		GPOINTER_TO_INT(g_hash_table_lookup(checker->letters, GINT_TO_POINTER(tid)));

	for (int i = 0; i < 2; i++) {
		if (strstr(location, i ? "spin_b+" : "spin_a+")) {
			checker->ordering.samples[i]++;
			checker->ordering.misplaced += marked != 'a' + i;
		}
	}
}

struct ordering ordering_by_markrec(const char *event)
{
	const struct stream stream = stream_read();
	struct checker checker = checker_new();

	entries_for_each(entry, stream) {
		if (!entry->is_sample)
			see_marker(&checker, entry->tid, entry->cpu, entry->text);
		else if (!strcmp(entry->what, event))
			see_sample(&checker, entry->tid, entry->rest);
	}
	return checker.ordering;
}

struct ordering ordering_by_perf(const char *event)
{
	struct checker checker = checker_new();

	lines_for_each(line, perf_read("script")) {
		const char *marker = strstr(*line, "perfmark:marker: mark ");
		int tid, cpu;

		REQUIRE(sscanf(*line, "%*s %d [%d]", &tid, &cpu) == 2);
		if (marker)
			see_marker(&checker, tid, cpu, strrchr(marker, ' ') + 1);
		else if (strstr(*line, event))
			see_sample(&checker, tid, *line);
	}
	return checker.ordering;
}
