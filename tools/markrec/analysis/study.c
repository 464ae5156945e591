// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "analysis/tracker.h"
#include "base/array.h"
#include "base/diagnostic.h"
#include "base/shell_quote.h"

#define NAMES_LISTED 12
#define FEW_MARKERS 10000

/* Ends a reading as an error would. */
#define FOUND 1

static void start_reading(struct study *study, struct tracker *tracker,
			  const struct observer *observer)
{
	stacks_release(&study->stacks);
	stacks_init(&study->stacks);
	g_clear_pointer(&study->machine, machine_free);
	study->machine = machine_new(study->file.header);
	tracker_init(tracker, study, observer);
}

/* With an observer, it also reads as if the survey will be plain, and says if that came true. */
static int take_survey(struct study *study, const struct observer *observer)
{
	struct surveyor *surveyor =
		surveyor_new(&study->survey, study->file.header, &study->events, study->names);
	struct reader *reader = reader_new(&study->file);
	struct tracker tracker = { .error = STUDY_AGAIN };
	struct record record;
	int status = 0, err = 0;

	if (observer)
		start_reading(study, &tracker, observer);
	while (!err && (status = reader_next(reader, &record)) > 0) {
		err = surveyor_update(surveyor, &record);
		if (!tracker.error && survey_surprises(&study->survey, FEW_MARKERS))
			tracker.error = STUDY_AGAIN;
		if (!tracker.error)
			tracker_update(&tracker, &record);
	}
	if (observer)
		tracker_finish(&tracker);
	reader_free(reader);
	surveyor_finish(surveyor);

	study->is_surveyed = true;
	study->is_damaged = !err && status == -EINVAL;
	if (err || (status < 0 && !study->is_damaged))
		return err ?: status;
	return observer && (tracker.error || !survey_is_plain(&study->survey)) ? STUDY_AGAIN : 0;
}

int study_read(struct study *study, const struct observer *observer)
{
	struct reader *reader;
	struct tracker tracker;
	struct record record;
	int status = 0, err;

	if (!study->is_surveyed)
		return take_survey(study, observer);

	reader = reader_new(&study->file);
	start_reading(study, &tracker, observer);
	while (!tracker.error && (status = reader_next(reader, &record)) > 0)
		tracker_update(&tracker, &record);
	err = tracker_finish(&tracker);
	reader_free(reader);
	return err || study->is_damaged ? err : status;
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

static int group_by_label(struct study *study)
{
	g_autoptr(GArray) found = array_of(struct late_group);
	const struct observer observer = { found, NEED_EVERYTHING, .instance = keep_late_group };
	int err;

	study->group_key = intern_string(study->names, study->group_by);
	if (!g_ptr_array_find(study->survey.label_keys, study->group_key, NULL)) {
		g_autofree char *keys = list_names(study->survey.label_keys);

		note("%s has no label '%s'", study->file.name, study->group_by);
		suggest("--group-by " GROUP_BY_VALUE "%s%s", *keys ? ", or one of " : "", keys);
		return -ENOENT;
	}

	err = study_read(study, &observer);
	g_array_sort(found, late_group_compare);
	g_array_append_vals(study->late_groups, found->data, found->len);
	return err;
}

int study_open(struct study *study, const char *input, const struct study_options *options)
{
	int err;

	*study = (struct study){
		.filter = options->filter,
		.names = intern_table_new(),
		.group_by = options->group_by,
		.late_groups = array_of(struct late_group),
	};
	err = infile_open(&study->file, input);
	if (!err)
		err = events_choose(&study->events, study->file.header, options->event);
	if (err)
		return err;

	if (options->may_guess && !options->group_by && !study->filter.from.kind &&
	    !study->filter.until.kind)
		return filter_resolve(&study->filter, (struct stretch){});

	err = take_survey(study, NULL) ?: filter_resolve(&study->filter, study->survey.times);
	if (!err && study->group_by && strcmp(study->group_by, GROUP_BY_VALUE) != 0)
		err = group_by_label(study);
	return err;
}

void study_close(struct study *study)
{
	stacks_release(&study->stacks);
	g_clear_pointer(&study->machine, machine_free);
	survey_release(&study->survey);
	events_release(&study->events);
	g_array_unref(study->late_groups);
	intern_table_free(study->names);
	infile_close(&study->file);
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

int study_require_span(struct study *study, const struct name *name)
{
	g_autoptr(GPtrArray) others = g_ptr_array_new();
	struct search search = { name, others };
	const int result = study_read(
		study, &(struct observer){ .context = &search, .instance = look_for_name });
	g_autofree char *list = list_names(others);

	if (result)
		return result == FOUND ? 0 : result;

	note("%s has no span '%s'%s", study->file.name, name->text,
	     filter_is_set(&study->filter) ? " that passes the filters" : "");
	if (others->len)
		suggest("one of %s", list);
	return -ENOENT;
}
