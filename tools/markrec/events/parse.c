// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/perfmark.h>
#include <string.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "events/generic.h"
#include "events/parse.h"
#include "events/pfm.h"
#include "host/sysfs.h"
#include "host/tracefs.h"

#define MAX_NAME 1024
#define MAX_PRECISION 3
#define MODIFIERS "ukhp"

static void spec_clear(void *spec)
{
	g_free(((struct event_spec *)spec)->name);
	g_free(((struct event_spec *)spec)->format);
}

GArray *event_specs_new(void)
{
	GArray *specs = array_of(struct event_spec);

	g_array_set_clear_func(specs, spec_clear);
	return specs;
}

static int apply_modifiers(struct event_spec *spec, const char *modifiers)
{
	const char unknown = modifiers[strspn(modifiers, MODIFIERS)];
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

static __u64 *config_field(struct perf_event_attr *attr, const char *name)
{
	if (!strcmp(name, "config"))
		return &attr->config;
	if (!strcmp(name, "config1"))
		return &attr->config1;
	return strcmp(name, "config2") ? NULL : &attr->config2;
}

/* A format such as "config:0-7,32-35" gives the bits that take the value, lowest first. */
static int apply_format(const char *term, const char *format, uint64_t value,
			struct perf_event_attr *attr)
{
	g_auto(GStrv) parts = g_strsplit(format, ":", 2);
	g_autoptr(GArray) bits = parts[0] && parts[1] ? number_list_parse(parts[1], 63) : NULL;
	__u64 *field = bits ? config_field(attr, parts[0]) : NULL;

	if (!field)
		return fail(-EINVAL, "cannot set the term %s: its format, %s, is not supported",
			    term, format);

	array_for_each(const int, bit, bits) {
		*field = (*field & ~(1ULL << *bit)) | (value & 1) << *bit;
		value >>= 1;
	}
	return value ? fail(-ERANGE, "the value of %s does not fit its %u bits", term, bits->len) :
		       0;
}

static int unknown_term(const char *pmu, const char *term)
{
	g_autofree char *dir = g_strdup_printf(PMUS "/%s/format", pmu);
	g_autofree char *formats = sysfs_list(dir);

	note("the PMU %s has no term or event '%s'", pmu, term);
	suggest("an event from /sys/" PMUS
		"/%s/events, or the terms %s%sconfig, period, freq, name",
		pmu, formats, *formats ? ", " : "");
	return -ENOENT;
}

static int apply_number(const char *pmu, const char *term, const char *text,
			struct event_spec *spec)
{
	g_autofree char *format = sysfs_read(PMUS "/%s/format/%s", pmu, term);
	const bool is_hex = !g_ascii_strncasecmp(text, "0x", 2);
	__u64 *field = config_field(&spec->attr, term);
	const bool is_rate = !strcmp(term, "period") || !strcmp(term, "freq");
	guint64 value;

	if (!is_rate && !field && !format)
		return unknown_term(pmu, term);
	if (!g_ascii_string_to_unsigned(text + (is_hex ? 2 : 0), is_hex ? 16 : 10, is_rate,
					is_rate ? G_MAXINT64 : G_MAXUINT64, &value, NULL)) {
		note("the term %s needs a %snumber, not '%s'", term, is_rate ? "positive " : "",
		     text);
		suggest("%s=60, or %s=0x3c for hexadecimal", term, term);
		return -EINVAL;
	}

	if (is_rate) {
		spec->attr.freq = !strcmp(term, "freq");
		spec->attr.sample_period = value;
	} else if (field) {
		*field = value;
	} else {
		return apply_format(term, format, value, &spec->attr);
	}
	return 0;
}

/* NAME=VALUE, or NAME for NAME=1, or rNNN for config=0xNNN. */
static int apply_term(const char *pmu, const char *term, struct event_spec *spec)
{
	g_auto(GStrv) parts = g_strsplit(term, "=", 2);
	struct perf_event_attr raw;

	if (!parts[0])
		return 0;
	if (!parts[1] && generic_event_lookup(term, &raw) && raw.type == PERF_TYPE_RAW) {
		spec->attr.config = raw.config;
		return 0;
	}
	if (parts[1] && !strcmp(parts[0], "name")) {
		g_free(spec->name);
		spec->name = g_strdup(parts[1]);
		return 0;
	}
	/* An event in sysfs writes "?" for a term that the user is to give. */
	if (parts[1] && !strcmp(parts[1], "?"))
		return 0;
	return apply_number(pmu, g_strstrip(parts[0]), parts[1] ? g_strstrip(parts[1]) : "1", spec);
}

/* Replaces each event alias that the PMU has in sysfs by the alias's terms. */
static char *expand_events(const char *pmu, const char *terms)
{
	g_auto(GStrv) list = g_strsplit(terms, ",", 0);

	for (char **term = list; *term; term++) {
		g_autofree char *lower = g_ascii_strdown(g_strstrip(*term), -1);
		char *meaning = sysfs_read(PMUS "/%s/events/%s", pmu, *term);

		if (!meaning)
			meaning = sysfs_read(PMUS "/%s/events/%s", pmu, lower);
		if (meaning) {
			g_free(*term);
			*term = meaning;
		}
	}
	return g_strjoinv(",", list);
}

static int parse_terms(const char *pmu, const char *terms, struct event_spec *spec)
{
	g_autofree char *expanded = NULL;
	g_auto(GStrv) list = NULL;
	int err = 0;

	if (!sysfs_pmu_type(pmu, &spec->attr.type)) {
		g_autofree char *known = sysfs_list(PMUS);

		note("this machine has no PMU '%s'", pmu);
		suggest("one of %s", known);
		return -ENOENT;
	}

	expanded = expand_events(pmu, terms);
	list = g_strsplit(expanded, ",", 0);
	for (char **term = list; *term && !err; term++)
		err = apply_term(pmu, *term, spec);
	return err;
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
	return err ? err : parse_terms(parts[0], parts[1], spec);
}

bool event_spec_is_marker(const char *text)
{
	return g_str_has_prefix(text, PERFMARK_PMU_NAME "/marker") ||
	       !strcmp(text, PERFMARK_PMU_NAME ":marker");
}

/* Takes ownership of the spec's strings, even after an error. */
static int specs_add(GArray *specs, struct event_spec *spec, int err)
{
	if (!err && specs->len == MAX_SAMPLED_EVENTS)
		err = fail(-E2BIG, "there are more events than the limit of %d",
			   MAX_SAMPLED_EVENTS);
	if (err)
		spec_clear(spec);
	else
		g_array_append_val(specs, *spec);
	return err;
}

static int add_tracepoint(GArray *specs, const char *name, const char *modifiers)
{
	struct event_spec spec = { .name = g_strdup(name), .attr.type = PERF_TYPE_TRACEPOINT };
	uint64_t id = 0;

	spec.format = tracefs_format(name, &id);
	spec.attr.config = id;
	return specs_add(
		specs, &spec,
		spec.format ? apply_modifiers(&spec, modifiers) :
			      fail(-EACCES, "cannot read the format of the tracepoint %s", name));
}

/* SYSTEM:NAME, where both may be globs. Returns the number of matches, or an error. */
static int parse_tracepoints(GArray *specs, const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, ":", 3);
	g_auto(GStrv) names = tracefs_match(parts[0], parts[1]);
	int count = 0, err = 0;

	for (; names[count] && !err; count++)
		if (!event_spec_is_marker(names[count]))
			err = add_tracepoint(specs, names[count], parts[2] ? parts[2] : "");
	return err ? err : count;
}

static int unknown_event(const char *text, const char *name)
{
	g_autofree char *failure = g_strdup_printf("unknown event '%s'", text);

	if (strchr(name + !!*name, ':') && !strstr(name, "::") && !tracefs_is_readable())
		return tracefs_explain(failure);
	note("%s", failure);
	suggest("a name from 'markrec list' (such as cycles or cpu-clock), rNNN, or PMU/TERM=VALUE/");
	return -ENOENT;
}

/* Unit masks follow colons too, so the last part is modifiers only if all its letters are. */
static int parse_vendor_event(const char *text, struct event_spec *spec)
{
	const char *last = strrchr(text, ':');
	const bool modified = last && last[1] && !last[1 + strspn(last + 1, MODIFIERS)];
	g_autofree char *name = g_strndup(text, modified ? (size_t)(last - text) : strlen(text));
	struct vendor_event event;
	const char *reason;
	int err = pfm_vendor_lookup(name, &event, &reason);

	if (err == -ENOENT)
		return unknown_event(text, name);
	if (err) {
		note("cannot use the event '%s': %s", text, reason);
		suggest("markrec list vendor");
		return err;
	}

	spec->attr.type = event.type;
	spec->attr.config = event.config;
	spec->attr.config1 = event.config1;
	spec->attr.config2 = event.config2;
	spec->attr.exclude_user = event.exclude_user;
	spec->attr.exclude_kernel = event.exclude_kernel;
	return apply_modifiers(spec, modified ? last + 1 : "");
}

static int parse_one(GArray *specs, const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, ":", 2);
	struct event_spec spec = {};
	bool is_generic;
	int found = 0;

	if (!g_ascii_strcasecmp(text, "none") || event_spec_is_marker(text))
		return 0;
	if (strlen(text) > MAX_NAME)
		return fail(-E2BIG, "an event is longer than the limit of %d bytes", MAX_NAME);

	if (strchr(text, '/')) {
		spec.name = g_strdup(text);
		return specs_add(specs, &spec, parse_with_pmu(text, &spec));
	}

	/* A system of tracepoints, such as r8152, may look like a raw event. */
	is_generic = generic_event_lookup(parts[0], &spec.attr);
	if (parts[1] && (!is_generic || parts[1][strspn(parts[1], MODIFIERS)]))
		found = parse_tracepoints(specs, text);
	if (found)
		return MIN(found, 0);

	spec.name = g_strdup(text);
	spec.on_any_core = is_generic && spec.attr.type == PERF_TYPE_RAW;
	return specs_add(specs, &spec,
			 is_generic ? apply_modifiers(&spec, parts[1] ? parts[1] : "") :
				      parse_vendor_event(text, &spec));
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

char *event_spec_exclude_kernel(const char *name, struct perf_event_attr *attr)
{
	attr->exclude_kernel = 1;
	attr->exclude_hv = 1;
	return g_strconcat(name, g_str_has_suffix(name, "/") ? "u" : ":u", NULL);
}
