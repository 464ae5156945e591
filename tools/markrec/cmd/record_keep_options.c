// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "cmd/parse.h"
#include "cmd/record_keep_options.h"

#define MAX_RULES 16
#define MIN_FLIGHT_SIZE (1 << 20)
#define MAX_FLIGHT_SIZE ((size_t)MIN(UINT64_C(64) << 30, SIZE_MAX / 4))
#define MIN_SWITCH_SIZE (1 << 20)
#define MAX_SWITCH_SIZE ((size_t)MIN(UINT64_C(1) << 40, SIZE_MAX))
#define MIN_SWITCH_NS (100 * NSEC_PER_MSEC)

/* A span's name may hold an equals sign, and a time may not. */
static int parse_keep_slow(struct keep_options *options, const char *text)
{
	const char *equals = strrchr(text, '=');
	g_autofree char *span =
		equals ? g_strchomp(g_strndup(text, (size_t)(equals - text))) : NULL;
	struct keep_rule rule = {};

	if (!span || !*span)
		return fail(-EINVAL,
			    "--keep-slow needs a span, = and a time, as in request=5ms, not '%s'",
			    text);
	if (strchr(span, '=') && strchr(span, ','))
		return fail(-EINVAL, "--keep-slow takes one span: repeat the option for each");
	if (option_duration("--keep-slow", equals + 1, 0, &rule.above_ns))
		return -EINVAL;

	if (!options->keep_slow)
		options->keep_slow = keep_rules_new();
	array_for_each(const struct keep_rule, earlier, options->keep_slow)
		if (!strcmp(earlier->span, span))
			return fail(-EINVAL, "--keep-slow names '%s' twice", span);
	if (options->keep_slow->len == MAX_RULES)
		return fail(-E2BIG, "--keep-slow takes at most %d spans", MAX_RULES);

	rule.span = g_steal_pointer(&span);
	g_array_append_val(options->keep_slow, rule);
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

/* As in perf, 10m is ten minutes and 10M is a size. */
static int parse_switch_output(const char *text, struct rotation_options *rotation)
{
	static const char size[] = "^[\\s\\d.]+(M|(?i:[kg]|[kmg]ib?|[kmg]?b|bytes?))\\s*$";
	const char *option = "--switch-output";
	int err;

	*rotation = (struct rotation_options){ true, .max_files = rotation->max_files };
	if (!g_ascii_strcasecmp(text, "signal"))
		return 0;
	if (g_regex_match_simple(size, text, G_REGEX_RAW, 0))
		err = option_size(option, text, 1, MAX_SWITCH_SIZE, &rotation->size);
	else
		err = option_duration(option, text, 0, &rotation->period_ns);
	if (!err && rotation->size < MIN_SWITCH_SIZE && rotation->period_ns < MIN_SWITCH_NS)
		err = fail(-EINVAL, "%s needs at least 100ms or 1M, not '%s'", option, text);
	if (err)
		suggest("%s with a time such as 10m, a size such as 500M, or signal", option);
	return err;
}

int record_keep_parse(struct keep_options *options, enum keep_option option, const char *text)
{
	struct flight_options *flight = &options->flight;

	options->needs_flight |= option > OPTION_FLIGHT;
	switch (option) {
	case OPTION_KEEP_SLOW:
		return parse_keep_slow(options, text);
	case OPTION_KEEP_NORMAL:
		return parse_share(text, &options->normal_share);
	case OPTION_SWITCH_OUTPUT:
		return parse_switch_output(text, &options->rotation);
	case OPTION_SWITCH_MAX_FILES:
		return option_count("--switch-max-files", text, INT32_MAX,
				    &options->rotation.max_files);
	case OPTION_FLIGHT:
		return parse_flight_size(text, &flight->size);
	case OPTION_SNAPSHOT_ON:
		if (!flight->patterns)
			flight->patterns = g_ptr_array_new();
		g_ptr_array_add(flight->patterns, (void *)text);
		return *text ? 0 :
			       fail(-EINVAL, "--snapshot-on needs a marker's text, or a pattern");
	case OPTION_SNAPSHOT_HOLDOFF:
		return option_duration("--snapshot-holdoff", text, NSEC_PER_SEC,
				       &flight->holdoff_ns);
	default:
		return option_count("--snapshot-max", text, INT32_MAX, &flight->max_snapshots);
	}
}

static int check_rotation(const struct record_options *options)
{
	const struct rotation_options *rotation = &options->keep.rotation;
	const char *other = options->keep.flight.size ? "--flight, which writes only snapshots" :
			    options->live	      ? "--live, which prints one file" :
			    options->to_pipe	      ? "-o -, which is one stream" :
							NULL;

	if (rotation->max_files && !rotation->is_wanted)
		return fail(-EINVAL, "--switch-max-files needs --switch-output");
	if (rotation->is_wanted && other)
		return fail(-EINVAL, "--switch-output cannot be used with %s", other);
	return 0;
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
	return check_rotation(options);
}

int record_gates_add(struct record_options *options, enum gate_action action, const char *pattern)
{
	const char *option = action == GATE_START ? "--start-on" :
			     action == GATE_STOP  ? "--stop-on" :
						    "--only-in";
	const size_t len = strlen(pattern);

	if (!len)
		return fail(-EINVAL, "%s needs a marker's text, or a pattern such as 'phase *'",
			    option);
	if (len > GATE_MAX_PATTERN)
		return fail(-E2BIG, "the pattern of %s is longer than the limit of %d bytes",
			    option, GATE_MAX_PATTERN);

	options->starts_disabled |= action == GATE_START;
	options->sampling.by_thread |= action == GATE_SPAN;
	for (int i = 0; i < GATE_MAX_RULES; i++) {
		struct gate_rule *rule = &options->gates.list[i];

		if (rule->action)
			continue;
		*rule = (struct gate_rule){ .action = action, .pattern_len = (uint8_t)len };
		memcpy(rule->pattern, pattern, len);
		return 0;
	}
	return fail(-E2BIG, "--start-on, --stop-on and --only-in take at most %d patterns together",
		    GATE_MAX_RULES);
}

int record_gates_delay(struct record_options *options, const char *text)
{
	g_autofree char *word = g_strstrip(g_strdup(text));
	const bool forever = !strcmp(word, "-1");

	options->delay_ns = 0;
	if (!forever && option_duration("-D", word, NSEC_PER_MSEC, &options->delay_ns)) {
		suggest("-D 500 for milliseconds, or -D -1 to wait for 'enable'");
		return -EINVAL;
	}
	options->starts_disabled |= forever || options->delay_ns;
	return 0;
}

int record_gates_check(const struct record_options *options)
{
	if (options->sampling.by_thread && options->target.kind != TARGET_COMMAND) {
		note("--only-in cannot be used with %s: only a program that markrec launches can get per-thread events",
		     options->target.option);
		suggest("--start-on SPAN --stop-on SPAN, which switch the whole recording");
		return -EINVAL;
	}
	if (options->starts_disabled && !options->delay_ns && !options->control &&
	    !(gate_rules_actions(&options->gates) & GATE_START))
		note("-D -1 takes no samples until 'enable', and there is no --control to send it");
	return 0;
}
