// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <event-parse.h>
#include <string.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "host/tracefs.h"
#include "record/probes/tracepoint_fields.h"

/* Each takes a descriptor for each thread and CPU, and tens of milliseconds to close. */
#define MAX_MATCHES 64
#define MAX_SUGGESTIONS 4

static void tep_release(struct tep_handle **tep)
{
	tep_free(*tep);
}

#define TEP_CLEANUP __attribute__((cleanup(tep_release)))

/* Returns NULL if the tracepoint has gone. */
static struct tep_event *event_load(struct tep_handle *tep, const char *tracepoint)
{
	uint64_t id;
	g_autofree char *format = tracefs_format(tracepoint, &id);

	if (!format)
		return NULL;
	/* The fields are there even if the print format is beyond the parser. */
	tep_parse_event(tep, format, strlen(format), "");
	return tep_find_event(tep, (int)id);
}

/* The glob is SYSTEM:NAME. */
static char **matches_of(const char *glob)
{
	const char *colon = strchrnul(glob, ':');
	g_autofree char *system = g_strndup(glob, (size_t)(colon - glob));

	return tracefs_match(system, colon + !!*colon);
}

/* Shortens the name until some tracepoint contains it. */
static void suggest_nearest(const char *name)
{
	for (int len = (int)strlen(name); len > 2; len--) {
		g_autofree char *glob = g_strdup_printf("*%.*s*", len, name), *list = NULL;
		g_auto(GStrv) near = tracefs_match("*", glob);
		char *first[MAX_SUGGESTIONS + 1] = {};

		if (!*near)
			continue;
		memcpy(first, near, MIN(g_strv_length(near), MAX_SUGGESTIONS) * sizeof(*first));
		list = g_strjoinv(", ", first);
		suggest("%s; or markrec list tracepoint", list);
		return;
	}
	suggest("markrec list tracepoint");
}

int tracepoints_find(const struct probe_spec *spec, const char *glob, char ***names)
{
	g_autofree char *failure = g_strconcat("cannot use ", spec->option, NULL);
	const char *colon = strchrnul(glob, ':');

	if (!tracefs_is_readable())
		return tracefs_explain(failure);
	*names = matches_of(glob);
	if (g_strv_length(*names) > MAX_MATCHES)
		return fail(-E2BIG, "%s: %s matches %u tracepoints, and the limit is %d", failure,
			    glob, g_strv_length(*names), MAX_MATCHES);
	if (**names)
		return 0;
	note("%s: this kernel has no tracepoint %s", failure, glob);
	suggest_nearest(colon + !!*colon);
	return -ENOENT;
}

/* argN is the Nth field. A system call's tracepoints have its number before its arguments. */
static const struct tep_format_field *field_find(struct tep_event *event,
						 const struct probe_arg *arg)
{
	const struct tep_format_field *field = tep_find_any_field(event, arg->source);
	unsigned int index;

	if (field || !probe_arg_index(arg, &index))
		return field;
	field = event->format.fields;
	index += field && !strcmp(field->name, "__syscall_nr");
	for (; field && index; index--)
		field = field->next;
	return field;
}

static bool side_has(const struct probe_spec *spec, enum probe_side side,
		     const struct probe_arg *arg)
{
	struct tep_handle *tep TEP_CLEANUP = tep_alloc();
	g_auto(GStrv) names = NULL;
	struct tep_event *event;

	if (spec->points[side].kind != POINT_TRACEPOINT)
		return side == SIDE_BEGIN && g_ascii_strcasecmp(arg->source, "ret") != 0;
	names = matches_of(spec->points[side].name);
	event = *names ? event_load(tep, *names) : NULL;
	return event && field_find(event, arg);
}

static enum probe_side side_of(const struct probe_spec *spec, const struct probe_arg *arg)
{
	if (arg->side != SIDE_EITHER)
		return arg->side;
	if (spec->shape == SHAPE_MARK || side_has(spec, SIDE_BEGIN, arg))
		return SIDE_BEGIN;
	return spec->points[SIDE_BEGIN].kind != POINT_TRACEPOINT || side_has(spec, SIDE_END, arg) ?
		       SIDE_END :
		       SIDE_BEGIN;
}

static int explain_missing(const struct probe *probe, const struct probe_spec *spec,
			   const struct tep_event *event, const struct probe_arg *arg)
{
	g_autoptr(GString) names = g_string_new(NULL);

	note("cannot use %s: %s has no field %s", spec->option, probe->tracepoint, arg->source);
	for (const struct tep_format_field *field = event->format.fields; field;
	     field = field->next)
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", field->name);
	suggest("one of its fields: %s", names->str);
	return -ENOENT;
}

static int field_convert(const struct probe_spec *spec, const struct tep_format_field *from,
			 struct field *to)
{
	const struct probe_arg *arg = to->arg;
	const bool is_array = from->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC);

	to->offset = (uint16_t)from->offset;
	to->size = (uint16_t)from->size;
	if (from->flags & TEP_FIELD_IS_STRING && is_array) {
		to->form = from->flags & TEP_FIELD_IS_RELATIVE ? FIELD_REL_LOC :
			   from->flags & TEP_FIELD_IS_DYNAMIC  ? FIELD_DATA_LOC :
								 FIELD_CHARS;
		if (arg->use == ARG_LABEL && !arg->size)
			return 0;
		return fail(-EINVAL, "cannot use %s: the field %s is text, and no number",
			    spec->option, from->name);
	}
	if (is_array || from->size > (int)sizeof(uint64_t))
		return fail(-EINVAL, "cannot use %s: the field %s is an array", spec->option,
			    from->name);
	if (arg->is_text)
		return fail(
			-EINVAL,
			"cannot use %s: the tracepoint has only a number or an address in %s, and no text",
			spec->option, from->name);
	to->size = arg->size ? MIN(arg->size, to->size) : to->size;
	to->is_signed = arg->size ? arg->is_signed : from->flags & TEP_FIELD_IS_SIGNED;
	return 0;
}

int tracepoint_add_fields(const struct probe *probe, struct action *action)
{
	const enum probe_side side = action->kind == ACTION_END ? SIDE_END : SIDE_BEGIN;
	const struct probe_spec *spec = action->span->spec;
	struct tep_handle *tep TEP_CLEANUP = tep_alloc();
	struct tep_event *event = event_load(tep, probe->tracepoint);

	if (!event)
		return fail(-ENOENT, "cannot use %s: the format of %s cannot be read", spec->option,
			    probe->tracepoint);
	array_for_each(const struct probe_arg, arg, spec->args) {
		const struct tep_format_field *found = field_find(event, arg);
		struct field field = { .arg = arg };
		int err;

		if (side_of(spec, arg) != side)
			continue;
		if (!found)
			return explain_missing(probe, spec, event, arg);
		err = probe_arg_check_side(spec, arg, side) ?: field_convert(spec, found, &field);
		if (err)
			return err;
		g_array_append_val(action->fields, field);
	}
	return 0;
}

int tracepoint_field_offset(const char *tracepoint, const char *name)
{
	struct tep_handle *tep TEP_CLEANUP = tep_alloc();
	struct tep_event *event = event_load(tep, tracepoint);
	const struct tep_format_field *field = event ? tep_find_field(event, name) : NULL;

	return field ? field->offset : fail(-ENOENT, "cannot read the format of %s", tracepoint);
}
