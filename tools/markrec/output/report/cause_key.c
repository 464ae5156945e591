// SPDX-License-Identifier: GPL-2.0
#include "output/report/cause_key.h"
#include "output/report/culprit_text.h"
#include "output/report/slow_text.h"

static void append_without_numbers(GString *key, const char *text)
{
	for (; *text; text++)
		if (!g_ascii_isdigit(*text))
			g_string_append_c(key, *text);
		else if (!g_ascii_isdigit(text[1]))
			g_string_append_c(key, '#');
}

/* Code without symbols goes by its file, and a JIT's has the pid in its name: [perf-4711.map]. */
static void append_function(GString *key, const struct name *label)
{
	if (label->text[0] == '[')
		append_without_numbers(key, label->text);
	else
		g_string_append(key, label->text);
}

static char *feature_key(const struct span_feature *feature)
{
	GString *key = g_string_new(feature_kinds[feature->kind].name);

	g_string_append(key, ": ");
	if (feature->kind == FEATURE_FUNCTION) {
		append_function(key, feature->function->label);
	} else if (feature->kind == FEATURE_WAIT && feature->what) {
		for (const struct call_path *path = feature->what; path; path = path->caller) {
			append_function(key, path->label);
			g_string_append(key, path->caller ? " <- " : "");
		}
	} else {
		g_autofree char *name = feature_describe(feature, 0);

		g_string_append(key, name);
	}
	return g_string_free(key, FALSE);
}

static int text_compare(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The parts are sorted, since their shares of the time, and so their order, vary. */
static char *parts_key(const struct cause *cause)
{
	g_auto(GStrv) keys = g_new0(char *, cause->part_count + 1);

	for (unsigned int i = 0; i < cause->part_count; i++)
		keys[i] = feature_key(cause->parts[i]);
	qsort(keys, cause->part_count, sizeof(*keys), text_compare);
	return g_strjoinv(" + ", keys);
}

/* Its function is left out: that comes from samples, which one recording may have and one lack. */
static char *culprit_key(const struct culprit *culprit)
{
	const struct name *span = culprit->spans[SPAN_DURING].name;
	GString *key = g_string_new(culprit_kind_name(culprit));

	if (culprit->comm) {
		g_string_append(key, ": ");
		append_without_numbers(key, culprit->comm->text);
	}
	if (span && !culprit_only_woke(culprit))
		g_string_append_printf(key, " (span %s)", span->text);
	return g_string_free(key, FALSE);
}

/* As in the headline, what merely ended a wait does not replace the place of the wait. */
static bool culprit_leads(const struct cause *cause)
{
	const struct culprit *culprit = &cause->culprit;

	if (culprit->ns <= 0)
		return false;
	if (culprit->kind == BLAME_SOURCE || culprit_only_woke(culprit))
		return cause->kind != CAUSE_FEATURE;
	return culprit->comm || culprit->kind != BLAME_CPU || cause->state != STATE_PREEMPTED;
}

char *cause_key(const struct cause *cause, const struct slow_instance *member)
{
	if (culprit_leads(cause))
		return culprit_key(&cause->culprit);
	if (cause->kind != CAUSE_FEATURE)
		return g_strdup(cause_kind_name(cause));
	if (cause->part_count)
		return parts_key(cause);
	/* Of "10 of 1,000 values", each member has one, which elsewhere may be a cause alone. */
	return feature_key(cause->value_count ? member->cause_feature : cause->feature);
}
