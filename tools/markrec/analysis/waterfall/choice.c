// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "analysis/waterfall/choice.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "base/escape.h"

#define VALUES_LISTED 5

struct search {
	const struct instance_query *query;
	const struct name *name;
	struct choice *choice;

	/* Of all instances with the name, for an error message. */
	struct census {
		uint64_t count;
		uint64_t with_value;
		uint64_t least_value;
		uint64_t greatest_value;
		struct {
			uint64_t ns;
			uint64_t value;
		} slowest[VALUES_LISTED + 1];
	} census;
};

static void census_add(struct census *census, const struct instance *instance)
{
	const uint64_t ns = instance->status ? 0 : instance_duration(instance);
	uint64_t at = MIN(census->count, VALUES_LISTED);

	for (; at && census->slowest[at - 1].ns < ns; at--)
		census->slowest[at] = census->slowest[at - 1];
	census->slowest[at].ns = ns;
	census->slowest[at].value = instance->value;
	census->least_value =
		census->count ? MIN(census->least_value, instance->value) : instance->value;
	census->greatest_value = MAX(census->greatest_value, instance->value);
	census->count++;
}

static bool is_better(const struct instance *instance, const struct instance *best)
{
	if (!best)
		return true;
	if (!instance->status != !best->status)
		return !instance->status;
	return instance_duration(instance) > instance_duration(best);
}

static int on_instance(void *context, struct instance *instance)
{
	struct search *search = context;
	const struct instance_query *query = search->query;
	struct choice *choice = search->choice;

	if (instance->name != search->name)
		return 0;
	census_add(&search->census, instance);
	if (query->has_value && instance->value != query->value)
		return 0;
	search->census.with_value++;
	if (query->start.end &&
	    (instance->start < query->start.start || instance->start >= query->start.end))
		return 0;

	choice->matches++;
	choice->incomplete += instance->status != SPAN_OK;
	choice->longest_ns = MAX(choice->longest_ns, instance_duration(instance));
	if (is_better(instance, choice->instance)) {
		instance_unref(choice->instance);
		choice->instance = instance_ref(instance);
	}
	return 0;
}

static void restart(void *context)
{
	struct search *search = context;

	choice_release(search->choice);
	search->census = (struct census){};
}

static int search_run(struct search *search, struct trace *trace)
{
	return trace_replay(
		trace, &(struct observer){ search, .instance = on_instance, .restart = restart },
		1);
}

/* A name with control characters can only be copied from a report in its escaped form. */
static const struct name *name_shown_as(const struct trace *trace, const struct name *typed)
{
	pointers_for_each(const struct name, name, intern_table_all(trace->names)) {
		g_autofree char *shown = g_malloc((size_t)name->len * ESCAPE_GROWTH + 1);
		const char *end = escape_text(shown, name->text, name->len);

		if (name != typed && name_is(typed, shown, (size_t)(end - shown)))
			return name;
	}
	return NULL;
}

static void refuse_value(const struct search *search, const struct trace *trace)
{
	const struct census *census = &search->census;
	g_autoptr(GString) values = g_string_new(NULL);

	note("%s has no '%s' with the value %" PRIu64 "%s: it has %" PRIu64
	     ", with values from %" PRIu64 " to %" PRIu64,
	     trace->file.name, search->name->text, search->query->value,
	     filter_is_set(&trace->filter) ? " that passes the filters" : "", census->count,
	     census->least_value, census->greatest_value);
	for (uint64_t i = 0; i < MIN(census->count, VALUES_LISTED); i++)
		g_string_append_printf(values, "%s%" PRIu64, i ? ", " : "",
				       census->slowest[i].value);
	suggest("no value for the slowest instance, or one of the slowest: %s", values->str);
}

static int refuse(const struct search *search, struct trace *trace)
{
	const uint64_t start = search->query->start.start;

	if (!search->census.count)
		return trace_require_span(trace, search->name) ?: -ENOENT;

	if (trace_is_tail_sampled(trace))
		note("the recording is tail-sampled (--keep-slow), and lacks most normal instances");
	if (!search->census.with_value) {
		refuse_value(search, trace);
		return -ENOENT;
	}
	note("%s has no such '%s' that began at %" PRIu64 ".%09" PRIu64, trace->file.name,
	     search->name->text, start / NSEC_PER_SEC, start % NSEC_PER_SEC);
	suggest("a time from the START column of markrec report --instances");
	return -ENOENT;
}

int choice_make(struct choice *choice, struct trace *trace, const struct instance_query *query)
{
	struct search search = { query, intern_string(trace->names, query->name),
				 .choice = choice };
	const struct name *unescaped;
	int err;

	*choice = (struct choice){};
	err = search_run(&search, trace);
	unescaped = err || search.census.count ? NULL : name_shown_as(trace, search.name);
	if (unescaped) {
		search.name = unescaped;
		err = search_run(&search, trace);
	}
	return err || choice->instance ? err : refuse(&search, trace);
}

void choice_release(struct choice *choice)
{
	instance_unref(choice->instance);
	*choice = (struct choice){};
}
