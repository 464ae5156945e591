// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "events/generic.h"
#include "events/pmu.h"
#include "host/sysfs.h"

bool pmu_type(const char *pmu, uint32_t *type)
{
	g_autofree char *text = sysfs_read(PMUS "/%s/type", pmu);

	if (text)
		*type = (uint32_t)strtoul(text, NULL, 10);
	return text;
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
	g_autofree char *formats = sysfs_list(PMUS "/%s/format", pmu);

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

	if (!field && !is_rate && !format)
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
	if (!parts[1] && event_name_lookup(term, &raw) && raw.type == PERF_TYPE_RAW) {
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

/* Replaces each of the PMU's own event names by the terms that it stands for. */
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

int pmu_event_parse(const char *pmu, const char *terms, struct event_spec *spec)
{
	g_autofree char *expanded = NULL;
	g_auto(GStrv) list = NULL;
	int err = 0;

	if (!pmu_type(pmu, &spec->attr.type)) {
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
