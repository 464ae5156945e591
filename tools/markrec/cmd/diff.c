// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/progress_line.h"
#include "cmd/view.h"
#include "output/page/page.h"
#include "output/report/report.h"

/* getopt_long() returns this for a word that is not an option, given a leading "-". */
#define ARGUMENT 1

enum {
	OPTION_VS = READER_OPTION_END,
	OPTION_FAIL_ABOVE,
};

struct diff_options {
	struct reader_options reader;
	GPtrArray *files[SIDE_COUNT];
	enum side side;
	GArray *limits;
};

static const char help[] =
	"Usage: markrec diff [OPTION]... OLD... --vs NEW...\n"
	"       markrec diff [OPTION]... OLD NEW\n"
	"\n"
	"Show how each span's times and counters changed. Each file is one run. With two or more\n"
	"runs a side, and best five, a change is tested against run-to-run noise.\n"
	"\n"
	"      --fail-above LIMIT,...  such as p50=5%, or request:instructions=1% for one span\n"
	"      --group-by KEY,... split by these labels, or by 'value'; may be repeated\n" READER_DOCUMENT_HELP
		READER_COMMON_HELP "  -h, --help             print this help\n"
	"\n"
	"Exit status: 0 within the limits, 3 regressed, 4 inconclusive, 1 an error, 2 a wrong option.\n"
	"\n"
	"Example:\n"
	"  markrec diff main-*.data --vs branch-*.data --fail-above p50=5%,p99=20%\n";

static const struct option long_options[] = {
	{ "vs", no_argument, NULL, OPTION_VS },
	{ "fail-above", required_argument, NULL, OPTION_FAIL_ABOVE },
	{ "group-by", required_argument, NULL, READER_GROUP_BY },
	READER_DOCUMENT_OPTIONS,
};

static void limit_clear(void *data)
{
	struct limit *limit = data;

	g_free(limit->span);
	g_free(limit->metric);
}

/* Span names and event names may both hold a colon, but in an event only modifiers follow it. */
static int parse_limits(const char *text, GArray *limits)
{
	g_autoptr(GRegex) regex = g_regex_new(
		"\\G\\s*(?:([^=]*?)\\s*:\\s*){0,1}?([^=:\\s]+(?::[ukh]+)?)\\s*=\\s*\\+?(\\d+(?:\\.\\d+)?|\\.\\d+)\\s*%\\s*(?:,|$)",
		G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	bool is_repeated = false;
	int end = 0;

	for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_auto(GStrv) groups = g_match_info_fetch_all(match);
		const struct limit limit = { *groups[1] ? g_strdup(groups[1]) : NULL,
					     g_strdup(groups[2]),
					     g_ascii_strtod(groups[3], NULL) / 100 };

		array_for_each(const struct limit, earlier, limits)
			is_repeated |= !g_strcmp0(earlier->span, limit.span) &&
				       !g_ascii_strcasecmp(earlier->metric, limit.metric);
		g_array_append_val(limits, limit);
		g_match_info_fetch_pos(match, 0, NULL, &end);
	}
	if (is_repeated)
		return fail(-EINVAL, "--fail-above gives one metric two limits");
	if (end && !text[end])
		return 0;

	note("--fail-above needs a metric, = and a percentage, not '%s'", text + end);
	suggest("--fail-above p50=5%%, or request:p99=20%% for one span");
	return -EINVAL;
}

static int take_option(struct diff_options *options, int option, char *const *argv)
{
	switch (option) {
	case ARGUMENT:
	case 'i':
		g_ptr_array_add(options->files[options->side], optarg);
		return 0;
	case OPTION_VS:
		if (options->side == SIDE_NEW)
			return fail(-EINVAL, "--vs stands once, between the old files and the new");
		options->side = SIDE_NEW;
		return 0;
	case OPTION_FAIL_ABOVE:
		return parse_limits(optarg, options->limits);
	case 'h':
		fputs(help, stdout);
		return OPTIONS_DONE;
	default:
		return reader_options_take(&options->reader, "diff", option, argv);
	}
}

/* A file given twice would look like two runs that agree, and so hide the noise. */
static int refuse_repeats(const GPtrArray *files)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	pointers_for_each(const char, file, files) {
		struct stat st;

		if (!stat(file, &st) &&
		    !g_hash_table_add(seen, g_strdup_printf("%ju:%ju", (uintmax_t)st.st_dev,
							    (uintmax_t)st.st_ino)))
			return fail(-EINVAL, "%s is given twice on one side, and is only one run",
				    file);
	}
	return 0;
}

static int parse_options(struct diff_options *options, int argc, char **argv)
{
	GPtrArray *old = options->files[SIDE_OLD], *new = options->files[SIDE_NEW];
	int option, err = 0;

	while (!err && (option = getopt_long(argc, argv, "-:i:o:e:h", long_options, NULL)) != -1)
		err = take_option(options, option, argv);
	if (err)
		return err;

	array_for_each(struct limit, limit, options->limits) {
		g_autofree char *typed = limit->span;

		limit->span = g_strdup(reader_options_name(&options->reader, typed));
	}
	while (optind < argc)
		g_ptr_array_add(options->files[options->side], argv[optind++]);
	if (options->side == SIDE_OLD && !old->len)
		g_ptr_array_add(old, DEFAULT_FILE ".old");
	if (options->side == SIDE_OLD && old->len == 1)
		g_ptr_array_add(old, DEFAULT_FILE);
	if (options->side == SIDE_OLD && old->len == 2)
		g_ptr_array_add(new, g_ptr_array_steal_index(old, 1));
	if (old->len && new->len)
		return refuse_repeats(old) ?: refuse_repeats(new);

	note("diff needs to know which files are old and which are new");
	suggest("markrec diff OLD... --vs NEW...");
	return -EINVAL;
}

static int add_run(struct diff *diff, struct document *document, enum side side, const char *file,
		   const struct reader_options *options)
{
	struct trace trace;
	const int err = reader_options_open(options, file, &trace) ?: diff_add(diff, side, &trace);

	if (!err && diff->plots)
		page_recording(document, &trace, side == SIDE_OLD ? "old" : "new");
	trace_close(&trace);
	return err;
}

/* Returns the verdict, or an error. */
static int diff(const struct diff_options *options)
{
	struct view_output output;
	struct diff diff;
	int result = 0;

	progress_line_start(false);
	view_output_begin(&output, &options->reader, "diff");
	diff_init(&diff, document_includes(&output.document, CONTENT_PLOTS));
	for (enum side side = 0; side < SIDE_COUNT; side++)
		pointers_for_each(const char, file, options->files[side])
			result = result ?:
					  add_run(&diff, &output.document, side, file,
						  &options->reader);

	result = result ?: diff_judge(&diff, options->limits);
	if (!result)
		report_diff(&output.document, &diff);
	if (!result && diff.plots)
		page_diff(&output.document, &diff);
	result = view_output_end(&output, result) ?: diff.has_damage ? -EINVAL : (int)diff.verdict;
	diff_release(&diff);
	return result;
}

int cmd_diff(int argc, char **argv)
{
	static const enum exit_status statuses[] = {
		[VERDICT_PASSED] = STATUS_OK,
		[VERDICT_INCONCLUSIVE] = STATUS_INCONCLUSIVE,
		[VERDICT_REGRESSED] = STATUS_REGRESSED,
	};
	g_autoptr(GPtrArray) old = g_ptr_array_new();
	g_autoptr(GPtrArray) new = g_ptr_array_new();
	g_autoptr(GArray) limits = array_of(struct limit);
	struct diff_options options = { .files = { old, new }, .limits = limits };
	int status, result;

	g_array_set_clear_func(limits, limit_clear);
	reader_options_init(&options.reader);
	options.reader.trace.defers_prescan = true;
	result = parse_options(&options, argc, argv);
	if (result) {
		status = result == OPTIONS_DONE ? STATUS_OK : STATUS_USAGE;
	} else {
		result = diff(&options);
		status = result < 0 ? STATUS_ERROR : (int)statuses[result];
	}
	reader_options_release(&options.reader);
	return status;
}
