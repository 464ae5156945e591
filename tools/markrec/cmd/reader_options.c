// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/reader_options.h"
#include "symbols/store.h"

#define PERCENT "\\s*(\\d+(?:\\.\\d+)?)\\s*%\\s*"

#define FORMAT_ADDRESS(name, ops) (&(ops))
static const struct format_ops *const formats[] = { FORMATS(FORMAT_ADDRESS) };

void reader_options_init(struct reader_options *options)
{
	*options = (struct reader_options){ .input = DEFAULT_FILE, .format = formats[0] };
}

void reader_options_release(struct reader_options *options)
{
	g_clear_pointer(&options->trace.filter.pids, g_array_unref);
	g_clear_pointer(&options->trace.filter.tids, g_array_unref);
	g_clear_pointer(&options->trace.group_by, g_ptr_array_unref);
	g_clear_pointer(&options->trace.redactor, redactor_free);
}

/* Returns the pattern's groups after the whole text, for g_strfreev(), or NULL. */
static char **regex_groups(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch_all(match) : NULL;
}

static struct time_bound bound_at_percent(double percent)
{
	return (struct time_bound){ .kind = BOUND_SHARE, .share = MIN(percent, 100) / 100 };
}

static int parse_bound(char *text, struct time_bound *bound)
{
	g_auto(GStrv) percent = regex_groups("^" PERCENT "$", g_strstrip(text));
	const char *time = text + (*text == '+');

	*bound = (struct time_bound){};
	if (percent)
		*bound = bound_at_percent(g_ascii_strtod(percent[1], NULL));
	if (percent || !*text)
		return 0;

	bound->kind = time == text ? BOUND_ABSOLUTE : BOUND_RELATIVE;
	if (g_regex_match_simple("^0[0.]* *([nmu]?s)?$", time, G_REGEX_RAW, 0))
		return 0;
	return option_duration("--time", time, NSEC_PER_SEC, &bound->ns);
}

/* As in perf, 0%-10% is a range too, and 10%/2 is the second tenth. */
static int parse_time(const char *text, struct filter *filter)
{
	g_auto(GStrv) range = regex_groups("^" PERCENT "-" PERCENT "$", text);
	g_auto(GStrv) slice = regex_groups("^" PERCENT "/\\s*([1-9]\\d*)\\s*$", text);
	g_auto(GStrv) ends = g_strsplit(text, ",", 0);

	if (range || slice) {
		const double first = g_ascii_strtod((range ? range : slice)[1], NULL);
		const double second = g_ascii_strtod((range ? range : slice)[2], NULL);

		filter->from = bound_at_percent(range ? first : first * (second - 1));
		filter->until = bound_at_percent(range ? second : first * second);
		return 0;
	}
	if (g_strv_length(ends) == 2)
		return parse_bound(ends[0], &filter->from) ?: parse_bound(ends[1], &filter->until);

	note("--time needs a start, a comma and an end, not '%s'", text);
	suggest("--time 8989.5,8991 or +2s,+5s or 10%%,90%%; either side may be empty");
	return -EINVAL;
}

int reader_options_parse_above(const char *text, struct threshold *above)
{
	const char *word = text + strspn(text, " ");
	char *end;

	*above = (struct threshold){ .ignores_preemption = above->ignores_preemption };
	if (g_ascii_tolower(*word) != 'p') {
		const int err = option_duration("--above", text, 0, &above->ns);

		if (err)
			suggest("a time such as 5ms, or a percentile such as p90");
		return err || above->ns ?
			       err :
			       fail(-EINVAL, "--above 0 leaves no instance to compare with");
	}

	above->percent = g_ascii_strtod(word + 1, &end);
	if (!g_ascii_isdigit(word[1]) || end[strspn(end, " ")] || above->percent <= 0 ||
	    above->percent >= 100)
		return fail(
			-EINVAL,
			"--above needs a percentile between p0 and p100, such as p99.9, not '%s'",
			text);
	return 0;
}

int reader_options_choose_format(const char *text, const char *names)
{
	g_autofree char *word = g_strstrip(g_strdup(text));
	g_auto(GStrv) choices = g_strsplit(names, ", ", 0);

	for (int i = 0; choices[i]; i++)
		if (!g_ascii_strcasecmp(word, choices[i]))
			return i;
	return fail(-EINVAL, "--format is one of %s, not '%s'", names, text);
}

int reader_options_take(struct reader_options *options, const char *verb, int option,
			char *const *argv)
{
	int index;

	switch (option) {
	case 'i':
		options->input = optarg;
		options->trace.given_input = optarg;
		return 0;
	case 'o':
		options->output = optarg;
		return 0;
	case READER_REDACT:
		options->trace.redactor = options->trace.redactor ?: redactor_new();
		return options->trace.redactor ? 0 : -EIO;
	case 'e':
		options->trace.event = optarg;
		return 0;
	case READER_PID:
		return option_ids("--pid", optarg, 0, UINT32_MAX, &options->trace.filter.pids);
	case READER_TID:
		return option_ids("--tid", optarg, 0, UINT32_MAX, &options->trace.filter.tids);
	case READER_TIME:
		return parse_time(optarg, &options->trace.filter);
	case READER_GROUP_BY:
		options->trace.group_by = options->trace.group_by ?: g_ptr_array_new();
		g_ptr_array_add(options->trace.group_by, optarg);
		return 0;
	case READER_SYMFS:
		return store_use_symfs(optarg);
	case READER_DEBUGINFOD:
		return store_use_debuginfod(optarg);
	case READER_FORMAT:
		index = reader_options_choose_format(optarg, FORMAT_NAMES);
		if (index >= 0 && index < (int)G_N_ELEMENTS(formats))
			options->format = formats[index];
		return MIN(index, 0);
	default:
		return option_refuse(verb, option, argv);
	}
}

const char *reader_options_name(const struct reader_options *options, const char *typed)
{
	struct redactor *redactor = options->trace.redactor;

	return redactor && typed ? g_intern_string(redact_text(redactor, typed, strlen(typed))) :
				   typed;
}

int reader_options_open(const struct reader_options *options, const char *input,
			struct trace *trace)
{
	g_autoptr(GPtrArray) tokens = g_ptr_array_new();
	struct trace_options own = options->trace;

	if (!own.redactor || !own.group_by)
		return trace_open(trace, input, &own);

	pointers_for_each(const char, text, own.group_by) {
		g_auto(GStrv) keys = g_strsplit(text, ",", 0);

		for (char **key = keys; *key; key++)
			g_ptr_array_add(tokens, strcmp(g_strstrip(*key), GROUP_BY_VALUE) != 0 ?
							(void *)reader_options_name(options, *key) :
							GROUP_BY_VALUE);
	}
	own.group_by = tokens->len ? tokens : own.group_by;
	return trace_open(trace, input, &own);
}

int reader_options_refuse_arguments(const char *verb, int argc, char *const *argv)
{
	if (optind == argc)
		return 0;

	note("%s takes no argument '%s'", verb, argv[optind]);
	suggest("markrec %s -i %s", verb, argv[optind]);
	return -EINVAL;
}
