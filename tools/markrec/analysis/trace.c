// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "analysis/replay.h"
#include "analysis/trace.h"
#include "perfdata/reader.h"
#include "base/array.h"
#include "base/diagnostic.h"
#include "base/shell_quote.h"

#define NAMES_LISTED 12

/* After this many markers without a span, the recording is probably one of phases. */
#define FEW_MARKERS 10000

/* These end a pass as an error would. */
#define FOUND 1
#define REPLAY_AGAIN 2

static struct labeller labeller_of(const struct trace *trace)
{
	return (struct labeller){ trace->names, trace->group_key, trace->group_keys,
				  .late_groups = trace->late_groups };
}

void trace_start_replay(struct trace *trace, struct replay *replay, struct pass pass)
{
	*replay = (struct replay){
		.pass = pass,
		.labeller = labeller_of(trace),
		.matcher = { .header = trace->file.header, .names = trace->names },
		.events = &trace->events,
		.prescan = &trace->prescan,
		.filter = &trace->filter,
		.machine = trace->machine,
		.stacks = &trace->stacks,
		.history = pass.history_ns && trace->events.has_switches ? trace->history : NULL,
		.is_grouped = trace->group_by,
	};
	machine_reset(trace->machine);
	history_reset(trace->history, pass.history_ns);
	for (const struct observer *each = pass.observers; each < pass.end; each++)
		if (each->pin)
			g_ptr_array_add(trace->history->pins, (void *)each->pin);
	trace->stacks.walked = 0;
	trace->stacks.broken = 0;
	replay_start(replay);
}

/*
 * Most recordings need nothing from the prescan, so a pass may run beside it to save a reading.
 * Returns REPLAY_AGAIN if that pass does not stand.
 */
static int run_prescan(struct trace *trace, const struct pass *pass)
{
	struct prescanner *prescanner =
		prescanner_new(&trace->prescan, trace->file.header, &trace->events, trace->names);
	struct reader *reader = reader_new(&trace->file);
	struct replay replay = { .pass.error = REPLAY_AGAIN };
	struct record record;
	int status = 0, err = 0;

	if (pass)
		trace_start_replay(trace, &replay, *pass);
	while (!err && (status = reader_next(reader, &record)) > 0) {
		err = record_is_system_gauge(&record) ? 0 : prescanner_update(prescanner, &record);
		if (!replay.pass.error && prescan_needs_hindsight(&trace->prescan, FEW_MARKERS))
			replay.pass.error = REPLAY_AGAIN;
		if (!replay.pass.error)
			replay_update(&replay, &record);
	}
	if (pass)
		replay_finish(&replay);
	reader_free(reader);
	prescanner_finish(prescanner);

	trace->is_damaged = !err && status == -EINVAL;
	if (err || (status < 0 && !trace->is_damaged))
		return err ?: status;
	return pass && (replay.pass.error || !prescan_is_plain(&trace->prescan)) ? REPLAY_AGAIN : 0;
}

static int run_pass(struct trace *trace, struct pass pass)
{
	struct reader *reader = reader_new(&trace->file);
	struct replay replay;
	struct record record;
	int status = 0, err;

	trace_start_replay(trace, &replay, pass);
	while (!replay.pass.error && (status = reader_next(reader, &record)) > 0)
		replay_update(&replay, &record);
	err = replay_finish(&replay);
	reader_free(reader);
	return err || trace->is_damaged ? err : status;
}

int trace_replay(struct trace *trace, const struct observer *observers, unsigned int count)
{
	struct pass pass = { observers, .end = observers + count };
	unsigned int slots = 0;
	bool can_restart = true;
	int err;

	for (unsigned int i = 0; i < count; i++) {
		pass.needs |= observers[i].needs;
		pass.history_ns = MAX(pass.history_ns, observers[i].history_ns);
		can_restart &= observers[i].restart != NULL;
		if (observers[i].slot)
			*observers[i].slot = slots++;
	}
	g_assert(slots <= MAX_SLOTS);
	if (trace->prescan.is_complete)
		return run_pass(trace, pass);
	if (!can_restart)
		return run_prescan(trace, NULL) ?: run_pass(trace, pass);

	err = run_prescan(trace, &pass);
	if (err != REPLAY_AGAIN)
		return err;
	for (unsigned int i = 0; i < count; i++)
		observers[i].restart(observers[i].context);
	return run_pass(trace, pass);
}

int trace_check_rows(const struct trace *trace, unsigned int count)
{
	if (count <= MAX_ROWS)
		return 0;
	if (!trace->prescan.is_complete)
		return REPLAY_AGAIN;

	note("the report would have more than %d rows", MAX_ROWS);
	suggest(trace->group_by ? "markrec report --instances, or a label with fewer values" :
				  "markrec report --instances, or fixed names for the spans");
	return -E2BIG;
}

struct late_search {
	struct labeller labeller;
	GArray *found;
};

static int keep_late_group(void *context, struct instance *instance)
{
	const struct late_search *search = context;
	struct late_group late = { .ordinal = instance->ordinal };

	if (instance->group_source != GROUP_LABELLED || !instance->shares_group || !late.ordinal)
		return 0;
	late.group = labeller_own_group(&search->labeller, instance);
	g_array_append_val(search->found, late);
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

static bool has_label(const struct trace *trace, const char *key)
{
	return g_ptr_array_find(trace->prescan.label_keys, intern_string(trace->names, key), NULL);
}

static int add_group_key(const struct trace *trace, GPtrArray *keys, const char *text)
{
	const struct name *key = intern_string(trace->names, text);

	if (strcmp(text, GROUP_BY_VALUE) != 0 && !has_label(trace, text)) {
		g_autofree char *known = list_names(trace->prescan.label_keys);

		note("%s has no label '%s'", trace->file.name, text);
		suggest("--group-by " GROUP_BY_VALUE "%s%s", *known ? ", or one of " : "", known);
		return -ENOENT;
	}
	if (!g_ptr_array_find(keys, key, NULL))
		g_ptr_array_add(keys, (void *)key);
	return 0;
}

/* Commas separate keys, unless a label has that very key. */
static int add_group_keys(const struct trace *trace, GPtrArray *keys, const char *text)
{
	g_auto(GStrv) words = g_strsplit(text, ",", 0);
	int err = 0;

	if (!strchr(text, ',') || has_label(trace, text))
		return add_group_key(trace, keys, text);
	for (char **word = words; *word && !err; word++)
		err = add_group_key(trace, keys,
				    has_label(trace, *word) ? *word : g_strstrip(*word));
	return err;
}

static int find_late_groups(struct trace *trace)
{
	g_autoptr(GArray) found = array_of(struct late_group);
	struct late_search search = { labeller_of(trace), found };
	const struct observer observer = { &search, NEED_UNFILTERED, .instance = keep_late_group };
	const int err = trace_replay(trace, &observer, 1);

	g_array_sort(found, late_group_compare);
	g_array_append_vals(trace->late_groups, found->data, found->len);
	return err;
}

static int choose_groups(struct trace *trace, const GPtrArray *group_by)
{
	g_autoptr(GPtrArray) keys = g_ptr_array_new();
	const struct name *first;

	pointers_for_each(const char, text, group_by) {
		const int err = add_group_keys(trace, keys, text);

		if (err)
			return err;
	}

	first = g_ptr_array_index(keys, 0);
	trace->group_by = first->text;
	if (keys->len > 1)
		trace->group_keys = group_keys_new(trace->names, keys);
	else if (strcmp(first->text, GROUP_BY_VALUE) != 0)
		trace->group_key = first;
	return trace->group_keys || trace->group_key ? find_late_groups(trace) : 0;
}

int trace_open(struct trace *trace, const char *input, const struct trace_options *options)
{
	int err;

	*trace = (struct trace){
		.filter = options->filter,
		.names = intern_table_new(),
		.late_groups = array_of(struct late_group),
		.given_input = options->given_input,
		.given_event = options->event,
	};
	err = infile_open(&trace->file, input);
	if (!err)
		err = event_roles_choose(&trace->events, &trace->file, options->event);
	if (err)
		return err;
	trace->file.redactor = options->redactor;
	if (options->redactor)
		redact_header(options->redactor, trace->file.header);
	trace->machine = machine_new(trace->file.header);
	trace->history = history_new(trace->machine);
	trace->history->lacks_others =
		trace_is_tail_sampled(trace) && !trace->file.header->keeps_waits;
	stacks_init(&trace->stacks);

	if (options->defers_prescan && !options->group_by && !trace->filter.from.kind &&
	    !trace->filter.until.kind)
		return filter_resolve(&trace->filter, (struct time_range){});

	err = run_prescan(trace, NULL) ?: filter_resolve(&trace->filter, trace->prescan.times);
	if (!err && options->group_by)
		err = choose_groups(trace, options->group_by);
	return err;
}

void trace_close(struct trace *trace)
{
	g_clear_pointer(&trace->history, history_free);
	stacks_release(&trace->stacks);
	g_clear_pointer(&trace->machine, machine_free);
	prescan_release(&trace->prescan);
	event_roles_release(&trace->events);
	g_clear_pointer(&trace->group_keys, group_keys_free);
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

static int require_span(struct trace *trace, const struct name *name, unsigned int needs)
{
	g_autoptr(GPtrArray) others = g_ptr_array_new();
	struct search search = { name, others };
	const int result = trace_replay(
		trace, &(struct observer){ &search, needs, .instance = look_for_name }, 1);
	g_autofree char *list = list_names(others);

	if (result)
		return result == FOUND ? 0 : result;

	note("%s has no span '%s'%s", trace->file.name, name->text,
	     !needs && filter_is_set(&trace->filter) ? " that passes the filters" : "");
	if (others->len)
		suggest("one of %s", list);
	return -ENOENT;
}

int trace_require_span(struct trace *trace, const struct name *name)
{
	return require_span(trace, name, 0);
}

int trace_require_span_anywhere(struct trace *trace, const struct name *name)
{
	return require_span(trace, name, NEED_UNFILTERED);
}
