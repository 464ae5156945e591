// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "cmd/parse.h"
#include "cmd/record_retention.h"

#define MAX_RULES 16
#define MIN_FLIGHT_SIZE (1 << 20)
#define MAX_FLIGHT_SIZE ((size_t)MIN(UINT64_C(64) << 30, SIZE_MAX / 4))
#define DEFAULT_HOLDOFF_NS (10 * NSEC_PER_SEC)
#define DEFAULT_MAX_SNAPSHOTS 10

void record_keep_init(struct keep_options *options)
{
	*options = (struct keep_options){
		.flight = { .holdoff_ns = DEFAULT_HOLDOFF_NS,
			    .max_snapshots = DEFAULT_MAX_SNAPSHOTS },
	};
}

void record_keep_release(struct keep_options *options)
{
	g_clear_pointer(&options->keep_slow, g_array_unref);
	g_clear_pointer(&options->flight.patterns, g_ptr_array_unref);
}

/* A span's name may hold an equals sign, and a time may not. */
static int parse_keep_slow(struct keep_options *options, const char *text)
{
	const char *equals = strrchr(text, '=');
	g_autofree char *span =
		equals ? g_strchomp(g_strndup(text, (size_t)(equals - text))) : NULL;
	struct keep_rule kept = {};

	if (!span || !*span)
		return fail(-EINVAL,
			    "--keep-slow needs a span, = and a time, as in request=5ms, not '%s'",
			    text);
	if (strchr(span, '=') && strchr(span, ','))
		return fail(-EINVAL, "--keep-slow takes one span: repeat the option for each");
	if (option_duration("--keep-slow", equals + 1, 0, &kept.above_ns))
		return -EINVAL;

	if (!options->keep_slow)
		options->keep_slow = keep_rules_new();
	array_for_each(const struct keep_rule, earlier, options->keep_slow)
		if (!strcmp(earlier->span, span))
			return fail(-EINVAL, "--keep-slow names '%s' twice", span);
	if (options->keep_slow->len == MAX_RULES)
		return fail(-E2BIG, "--keep-slow takes at most %d spans", MAX_RULES);

	kept.span = g_steal_pointer(&span);
	g_array_append_val(options->keep_slow, kept);
	return 0;
}

static int parse_share(const char *text, double *share)
{
	*share = g_ascii_strtod(text, NULL) / 100;
	if (g_regex_match_simple("^\\s*\\d*\\.?\\d+\\s*%\\s*$", text, G_REGEX_RAW, 0) &&
	    *share > 0 && *share <= 1)
		return 0;
	return fail(-EINVAL, "--keep-normal needs a percentage above 0, such as 1%%, not '%s'",
		    text);
}

static int parse_flight_size(const char *text, size_t *size)
{
	const int err = option_size("--flight", text, 1, MAX_FLIGHT_SIZE, size);

	if (!err && *size < MIN_FLIGHT_SIZE)
		return fail(-EINVAL, "--flight needs at least 1M, not '%s'", text);
	return err;
}

int record_keep_parse(struct keep_options *options, enum keep_option option, const char *text)
{
	struct flight_options *flight = &options->flight;

	options->needs_flight |= option > KEEP_FLIGHT;
	switch (option) {
	case KEEP_KEEP_SLOW:
		return parse_keep_slow(options, text);
	case KEEP_KEEP_NORMAL:
		return parse_share(text, &options->normal_share);
	case KEEP_FLIGHT:
		return parse_flight_size(text, &flight->size);
	case KEEP_SNAPSHOT_ON:
		if (!flight->patterns)
			flight->patterns = g_ptr_array_new();
		g_ptr_array_add(flight->patterns, (void *)text);
		return *text ? 0 :
			       fail(-EINVAL, "--snapshot-on needs a marker's text, or a pattern");
	case KEEP_HOLDOFF:
		return option_duration("--snapshot-holdoff", text, NSEC_PER_SEC,
				       &flight->holdoff_ns);
	default:
		return option_count("--snapshot-max", text, INT32_MAX, &flight->max_snapshots);
	}
}

int record_keep_check(const struct record_options *options)
{
	const struct keep_options *keep = &options->keep;

	if (keep->normal_share > 0 && !keep->keep_slow)
		return fail(-EINVAL, "--keep-normal needs --keep-slow SPAN=TIME");
	if (keep->needs_flight && !keep->flight.size)
		return fail(-EINVAL, "the --snapshot options need --flight SIZE");
	if (keep->flight.size && options->live)
		return fail(-EINVAL,
			    "--live prints the file as it grows, and with --flight there is none");
	return 0;
}
