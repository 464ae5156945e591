// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "analysis/replay.h"
#include "base/array.h"
#include "base/diagnostic.h"
#include "base/shell_quote.h"

#define NAMES_LISTED 12
#define FEW_MARKERS 10000

/* Ends a reading as an error would. */
#define FOUND 1

static void start_reading(struct trace *trace, struct replay *replay,
			  const struct observer *observer)
{
	stacks_release(&trace->stacks);
	stacks_init(&trace->stacks);
	g_clear_pointer(&trace->machine, machine_free);
	trace->machine = machine_new(trace->file.header);
	replay_init(replay, trace, observer);
}

/* With an observer, it also reads as if the survey will be plain, and says if that came true. */
static int take_prescan(struct trace *trace, const struct observer *observer)
{
	struct prescanner *prescanner =
		prescanner_new(&trace->prescan, trace->file.header, &trace->events, trace->names);
	struct reader *reader = reader_new(&trace->file);
	struct replay replay = { .error = TRACE_AGAIN };
	struct record record;
	int status = 0, err = 0;

	if (observer)
		start_reading(trace, &replay, observer);
	while (!err && (status = reader_next(reader, &record)) > 0) {
		err = prescanner_update(prescanner, &record);
		if (!replay.error && prescan_surprises(&trace->prescan, FEW_MARKERS))
			replay.error = TRACE_AGAIN;
		if (!replay.error)
			replay_update(&replay, &record);
	}
	if (observer)
		replay_finish(&replay);
	reader_free(reader);
	prescanner_finish(prescanner);

	trace->is_prescanned = true;
	trace->is_damaged = !err && status == -EINVAL;
	if (err || (status < 0 && !trace->is_damaged))
		return err ?: status;
	return observer && (replay.error || !prescan_is_plain(&trace->prescan)) ? TRACE_AGAIN : 0;
}

int trace_replay(struct trace *trace, const struct observer *observer)
{
	struct reader *reader;
	struct replay replay;
	struct record record;
	int status = 0, err;

	if (!trace->is_prescanned)
		return take_prescan(trace, observer);

	reader = reader_new(&trace->file);
	start_reading(trace, &replay, observer);
	while (!replay.error && (status = reader_next(reader, &record)) > 0)
		replay_update(&replay, &record);
	err = replay_finish(&replay);
	reader_free(reader);
	return err || trace->is_damaged ? err : status;
}

static int keep_late_group(void *late_groups, struct instance *instance)
{
	const struct late_group late = { instance->ordinal, instance->group };

	if (instance->group_source == GROUP_LABELLED && instance->shares_group && instance->ordinal)
		g_array_append_val(late_groups, late);
	return 0;
}

static int late_group_compare(const void *left, const void *right)
{
	return COMPARE(((const struct late_group *)left)->ordinal,
		       ((const struct late_group *)right)->ordinal);
}

static char *list_names(const GPtrArray *names)
{
	GString *list = g_string_new(NULL);

	for (unsigned int i = 0; i < MIN(names->len, NAMES_LISTED); i++) {
		const struct name *name = g_ptr_array_index(names, i);
		g_autofree char *quoted = shell_quote(name->text);

		g_string_append_printf(list, "%s%s", i ? ", " : "", quoted);
	}
	if (names->len > NAMES_LISTED)
		g_string_append(list, ", ...");
	return g_string_free(list, FALSE);
}

static int group_by_label(struct trace *trace)
{
	g_autoptr(GArray) found = array_of(struct late_group);
	const struct observer observer = { found, NEED_EVERYTHING, .instance = keep_late_group };
	int err;

	trace->group_key = intern_string(trace->names, trace->group_by);
	if (!g_ptr_array_find(trace->prescan.label_keys, trace->group_key, NULL)) {
		g_autofree char *keys = list_names(trace->prescan.label_keys);

		note("%s has no label '%s'", trace->file.name, trace->group_by);
		suggest("--group-by " GROUP_BY_VALUE "%s%s", *keys ? ", or one of " : "", keys);
		return -ENOENT;
	}

	err = trace_replay(trace, &observer);
	g_array_sort(found, late_group_compare);
	g_array_append_vals(trace->late_groups, found->data, found->len);
	return err;
}

int trace_open(struct trace *trace, const char *input, const struct trace_options *options)
{
	int err;

	*trace = (struct trace){
		.filter = options->filter,
		.names = intern_table_new(),
		.group_by = options->group_by,
		.late_groups = array_of(struct late_group),
	};
	err = infile_open(&trace->file, input);
	if (!err)
		err = event_roles_choose(&trace->events, trace->file.header, options->event);
	if (err)
		return err;

	if (options->may_guess && !options->group_by && !trace->filter.from.kind &&
	    !trace->filter.until.kind)
		return filter_resolve(&trace->filter, (struct time_range){});

	err = take_prescan(trace, NULL) ?: filter_resolve(&trace->filter, trace->prescan.times);
	if (!err && trace->group_by && strcmp(trace->group_by, GROUP_BY_VALUE) != 0)
		err = group_by_label(trace);
	return err;
}

void trace_close(struct trace *trace)
{
	stacks_release(&trace->stacks);
	g_clear_pointer(&trace->machine, machine_free);
	prescan_release(&trace->prescan);
	event_roles_release(&trace->events);
	g_array_unref(trace->late_groups);
	intern_table_free(trace->names);
	infile_close(&trace->file);
}

struct search {
	const struct name *wanted;
	GPtrArray *others;
};

static int look_for_name(void *context, struct instance *instance)
{
	const struct search *search = context;

	if (search->others->len <= NAMES_LISTED &&
	    !g_ptr_array_find(search->others, instance->name, NULL))
		g_ptr_array_add(search->others, (void *)instance->name);
	return instance->name == search->wanted ? FOUND : 0;
}

int trace_require_span(struct trace *trace, const struct name *name)
{
	g_autoptr(GPtrArray) others = g_ptr_array_new();
	struct search search = { name, others };
	const int result = trace_replay(
		trace, &(struct observer){ .context = &search, .instance = look_for_name });
	g_autofree char *list = list_names(others);

	if (result)
		return result == FOUND ? 0 : result;

	note("%s has no span '%s'%s", trace->file.name, name->text,
	     filter_is_set(&trace->filter) ? " that passes the filters" : "");
	if (others->len)
		suggest("one of %s", list);
	return -ENOENT;
}
