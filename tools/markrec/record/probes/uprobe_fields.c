// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "record/probes/uprobe_fields.h"

/* The kernel gathers a hit's fields in one page, and takes at most 128 of them. */
#define MAX_FETCHED_SIZE 3584
#define MAX_FETCHES_LEN 3072

static void add_fetch(struct probe *probe, const char *expression, const char *type, size_t size)
{
	g_string_append_printf(probe->fetches, " f%u=%s:%s", probe->fetched_size, expression, type);
	g_string_append(probe->types, type);
	probe->fetched_size += size;
}

static struct field add_number(struct probe *probe, const struct probe_arg *arg,
			       const struct fetch *fetch)
{
	const uint8_t size = arg->size ? MIN(arg->size, fetch->size) : fetch->size;
	const struct field field = { arg, FIELD_NUMBER, probe->fetched_size, size,
				     arg->size ? arg->is_signed : fetch->is_signed };
	g_autofree char *type = g_strdup_printf("u%d", size * 8);

	add_fetch(probe, fetch->expression, type, size);
	return field;
}

/*
 * Not as the type "string". The kernel gives nothing for a string of over 4 KiB, and for one just
 * below that it warns, or before Linux 6.12 overruns its buffer. What an array cannot read is zeros.
 */
static struct field add_text(struct probe *probe, const struct probe_arg *arg,
			     const struct fetch *fetch)
{
	g_autofree char *contents = g_strdup_printf("+0(%s)", fetch->expression);
	g_autofree char *type = g_strdup_printf("x64[%zu]", PROBE_TEXT_SIZE / sizeof(uint64_t));
	struct field field = { arg, FIELD_POINTED_CHARS, .size = PROBE_TEXT_SIZE };

	add_fetch(probe, fetch->expression, "x64", sizeof(uint64_t));
	field.offset = probe->fetched_size;
	add_fetch(probe, contents, type, PROBE_TEXT_SIZE);
	return field;
}

static bool is_return_value(const struct probe_arg *arg)
{
	return !g_ascii_strcasecmp(arg->source, "ret");
}

static enum probe_side side_of(const struct probe_spec *spec, const struct probe_arg *arg)
{
	if (arg->side != SIDE_EITHER)
		return arg->side;
	return is_return_value(arg) && spec->shape != SHAPE_MARK ? SIDE_END : SIDE_BEGIN;
}

static int check(const struct probe_spec *spec, const struct probe_arg *arg, enum probe_side side)
{
	unsigned int index;

	if (is_return_value(arg) && (spec->shape != SHAPE_CALL || side != SIDE_END))
		return fail(-EINVAL,
			    "cannot use %s: ret is known only at the end of a span of one function",
			    spec->option);
	if (spec->shape == SHAPE_CALL && side == SIDE_END && probe_arg_index(arg, &index))
		return fail(-EINVAL, "cannot use %s: a function's arguments are gone at its end",
			    spec->option);
	return probe_arg_check_side(spec, arg, side);
}

static int locate(const struct probe_spec *spec, const struct probe_arg *arg,
		  const struct probe_target *target, const struct site *site, struct fetch *fetch)
{
	unsigned int index;
	int err = 0;

	if (is_return_value(arg))
		*fetch = fetch_return_value(target->binary);
	else if (probe_arg_index(arg, &index))
		err = fetch_argument(target, site, index, fetch);
	else
		err = fetch_variable(target, site, arg->source, fetch);
	if (err == -ENOENT && spec->shape == SHAPE_CALL)
		suggest("argN for the function's arguments, which have no names here, or ret for its result");
	if (!err && arg->is_text && fetch->size != sizeof(uint64_t))
		return fail(-EINVAL, "cannot use %s: %s has %d bytes, so it is no pointer to text",
			    spec->option, arg->source, fetch->size);
	return err;
}

static bool reads_side(enum action_kind kind, enum probe_side side)
{
	if (side == SIDE_BEGIN)
		return kind == ACTION_BEGIN || kind == ACTION_ENTER || kind == ACTION_MARK;
	return kind == ACTION_END || kind == ACTION_RETURN || kind == ACTION_TAIL_RETURN;
}

int uprobe_add_fields(struct probe *probe, struct action *action, const struct probe_target *target,
		      const struct site *site)
{
	const struct probe_spec *spec = action->span->spec;

	array_for_each(const struct probe_arg, arg, spec->args) {
		const enum probe_side side = side_of(spec, arg);
		struct fetch fetch;
		struct field field;
		int err;

		if (!reads_side(action->kind, side))
			continue;
		err = check(spec, arg, side) ?: locate(spec, arg, target, site, &fetch);
		if (err)
			return err;
		field = arg->is_text ? add_text(probe, arg, &fetch) :
				       add_number(probe, arg, &fetch);
		g_array_append_val(action->fields, field);
		if (probe->fetched_size > MAX_FETCHED_SIZE || probe->fetches->len > MAX_FETCHES_LEN)
			return fail(
				-E2BIG,
				"cannot use %s: one probe can read at most %d texts, or %d bytes in all",
				spec->option, MAX_FETCHED_SIZE / (PROBE_TEXT_SIZE + 8),
				MAX_FETCHED_SIZE);
	}
	return 0;
}

char *uprobe_arguments(const struct probe *probe, unsigned int index)
{
	const struct fetch stack_pointer = fetch_stack_pointer(probe->binary);
	const struct fetch return_address = fetch_return_address(probe->binary);

	return g_strdup_printf(UPROBE_FIRST_FIELD "=\\%u:u32 caller=%s:x32 sp=%s:x64%s", index,
			       probe->needs_return_address ? return_address.expression : "\\0",
			       stack_pointer.expression, probe->fetches->str);
}

GString *uprobe_idle_fetches(const struct probe *probe)
{
	const struct fetch stack_pointer = fetch_stack_pointer(probe->binary);
	g_auto(GStrv) words = g_strsplit(probe->fetches->str, " ", 0);
	GString *idle = g_string_new(NULL);

	for (char **word = words; *word; word++)
		if (**word)
			g_string_append_printf(idle, " %.*s=+0(%s)%s", (int)strcspn(*word, "="),
					       *word, stack_pointer.expression,
					       strrchr(*word, ':'));
	return idle;
}
