// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/perfmark.h>
#include <string.h>

#include "array.h"
#include "capture/event_names.h"
#include "capture/pmu.h"
#include "diagnostic.h"

#define MAX_NAME 1024
#define MAX_PRECISION 3

static void spec_clear(void *spec)
{
	g_free(((struct event_spec *)spec)->name);
}

GArray *event_specs_new(void)
{
	GArray *specs = array_of(struct event_spec);

	g_array_set_clear_func(specs, spec_clear);
	return specs;
}

static int apply_modifiers(struct event_spec *spec, const char *modifiers)
{
	const char unknown = modifiers[strspn(modifiers, "ukhp")];
	unsigned int precision = 0;

	for (const char *letter = modifiers; *letter; letter++)
		precision += *letter == 'p';
	if (unknown || precision > MAX_PRECISION) {
		note("cannot use the event '%s': the modifiers '%s' are not supported", spec->name,
		     modifiers);
		suggest(":u for user mode, :k for the kernel, :h for the hypervisor, :p to :ppp for less skid");
		return -EINVAL;
	}

	spec->attr.precise_ip = precision;
	spec->has_modes = strpbrk(modifiers, "ukh");
	if (spec->has_modes) {
		spec->attr.exclude_user = !strchr(modifiers, 'u');
		spec->attr.exclude_kernel = !strchr(modifiers, 'k');
		spec->attr.exclude_hv = !strchr(modifiers, 'h');
	}
	return 0;
}

static int parse_with_pmu(const char *text, struct event_spec *spec)
{
	g_auto(GStrv) parts = g_strsplit(text, "/", 0);
	int err;

	if (g_strv_length(parts) != 3) {
		note("cannot use the event '%s': it needs exactly two slashes", text);
		suggest("PMU/TERM=VALUE,.../, such as cpu/event=0x3c/u");
		return -EINVAL;
	}
	err = apply_modifiers(spec, parts[2] + (parts[2][0] == ':'));
	return err ? err : pmu_event_parse(parts[0], parts[1], spec);
}

static int parse_with_name(const char *text, struct event_spec *spec)
{
	g_auto(GStrv) parts = g_strsplit(text, ":", 2);

	if (!event_name_lookup(parts[0], &spec->attr)) {
		note("unknown event '%s'%s", text,
		     parts[1] && strlen(parts[1]) > 4 ? ": tracepoints are not supported" : "");
		suggest("a name from 'perf list hw cache sw' (such as cycles or cpu-clock), rNNN, or PMU/TERM=VALUE/");
		return -ENOENT;
	}
	spec->on_any_core = spec->attr.type == PERF_TYPE_RAW;
	return apply_modifiers(spec, parts[1] ? parts[1] : "");
}

static bool is_marker_event(const char *text)
{
	return g_str_has_prefix(text, PERFMARK_PMU_NAME "/marker") ||
	       !strcmp(text, PERFMARK_PMU_NAME ":marker");
}

static int parse_one(GArray *specs, const char *text)
{
	struct event_spec spec = {};
	int err;

	if (!g_ascii_strcasecmp(text, "none") || is_marker_event(text))
		return 0;
	if (strlen(text) > MAX_NAME)
		return fail(-E2BIG, "an event is longer than the limit of %d bytes", MAX_NAME);
	if (specs->len == MAX_SAMPLED_EVENTS)
		return fail(-E2BIG, "there are more events than the limit of %d",
			    MAX_SAMPLED_EVENTS);

	spec.name = g_strdup(text);
	err = strchr(text, '/') ? parse_with_pmu(text, &spec) : parse_with_name(text, &spec);
	if (err)
		spec_clear(&spec);
	else
		g_array_append_val(specs, spec);
	return err;
}

/* A comma between a PMU's slashes belongs to its terms. */
static size_t event_length(const char *list)
{
	bool in_terms = false;
	size_t len = 0;

	for (; list[len] && (in_terms || list[len] != ','); len++)
		in_terms ^= list[len] == '/';
	return len;
}

int event_specs_parse(GArray *specs, const char *list)
{
	int err = 0;

	if (strpbrk(list, "{}")) {
		note("cannot use the events '%s': groups are not supported", list);
		suggest("the same list without braces");
		return -EINVAL;
	}
	if (!list[strspn(list, ", \t\r\n")])
		return fail(-EINVAL, "the list needs an event (-e takes 'none' for markers alone)");

	while (*list && !err) {
		const size_t len = event_length(list);
		g_autofree char *text = g_strndup(list, len);

		if (*g_strstrip(text))
			err = parse_one(specs, text);
		list += len + !!list[len];
	}
	return err;
}

char *event_spec_leave_out_kernel(const char *name, struct perf_event_attr *attr)
{
	attr->exclude_kernel = 1;
	attr->exclude_hv = 1;
	return g_strconcat(name, g_str_has_suffix(name, "/") ? "u" : ":u", NULL);
}
