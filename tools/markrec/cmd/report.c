// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>

#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/view.h"
#include "output/page/page.h"
#include "output/report/report.h"

#define DEFAULT_TOP 10
#define MAX_TOP 1000000

enum {
	OPTION_SPAN = READER_OPTION_END,
	OPTION_SLOW,
	OPTION_ABOVE,
	OPTION_IGNORE_PREEMPTION,
	OPTION_INSTANCES,
	OPTION_TOP,
	OPTION_STDIO,
};

struct report_options {
	struct reader_options reader;
	const char *span;
	const char *slow;
	struct threshold above;
	bool instances;
	uint64_t top;
};

static const char help[] =
	"Usage: markrec report [OPTION]...\n"
	"\n"
	"Show each span's on-CPU and off-CPU time, counters and hottest functions, as a tree. A\n"
	"recording with only plain markers is cut into phases, from each marker to the next.\n"
	"\n"
	"  -i, --input FILE       the recording (default: " DEFAULT_FILE ")\n"
	"      --span NAME        one span: its histogram, slowest instances and profile\n"
	"      --slow NAME        what that span's slow instances did that the rest did not\n"
	"      --above LIMIT      the threshold for slow: a time or a percentile (default: p99)\n"
	"      --ignore-preemption\n"
	"                         with --slow, leave preempted time out of every duration\n"
	"      --instances        a row for each instance, of every span or of --span; with --slow, its cause\n"
	"      --group-by KEY,... split by these labels, or by 'value'; may be repeated\n" READER_DOCUMENT_HELP
	"      --top N            how many functions, instances, groups or causes to list (default: 10)\n"
	"  -e, --event EVENT      the sampled event to profile, if there are several\n" READER_COMMON_HELP
	"  -h, --help             print this help\n"
	"\n"
	"Examples:\n"
	"  markrec report --slow request --above 5ms\n"
	"  markrec report --format html -o report.html\n"
	"  markrec report --span request --group-by customer\n"
	"  markrec report --instances --format csv >requests.csv\n";

static const struct option long_options[] = {
	{ "span", required_argument, NULL, OPTION_SPAN },
	{ "slow", required_argument, NULL, OPTION_SLOW },
	{ "above", required_argument, NULL, OPTION_ABOVE },
	{ "ignore-preemption", no_argument, NULL, OPTION_IGNORE_PREEMPTION },
	{ "instances", no_argument, NULL, OPTION_INSTANCES },
	{ "group-by", required_argument, NULL, READER_GROUP_BY },
	{ "top", required_argument, NULL, OPTION_TOP },
	{ "stdio", no_argument, NULL, OPTION_STDIO }, /* ignored, for users of perf report */
	READER_DOCUMENT_OPTIONS,
};

static int take_option(struct report_options *options, int option, char *const *argv)
{
	switch (option) {
	case OPTION_SPAN:
		options->span = optarg;
		return 0;
	case OPTION_SLOW:
		options->slow = optarg;
		return 0;
	case OPTION_ABOVE:
		return reader_options_parse_above(optarg, &options->above);
	case OPTION_IGNORE_PREEMPTION:
		options->above.ignores_preemption = true;
		return 0;
	case OPTION_INSTANCES:
		options->instances = true;
		return 0;
	case OPTION_TOP:
		return option_count("--top", optarg, MAX_TOP, &options->top);
	case OPTION_STDIO:
		return 0;
	case 'h':
		fputs(help, stdout);
		return OPTIONS_DONE;
	default:
		return reader_options_take(&options->reader, "report", option, argv);
	}
}

static int check_page(const struct report_options *options)
{
	if (!options->span && !options->instances)
		return 0;
	note("--format html has no view for %s", options->instances ? "--instances" : "--span");
	suggest("--slow NAME for one span, or neither for all");
	return -EINVAL;
}

static int check_threshold(const struct report_options *options)
{
	if (options->slow ||
	    (!threshold_is_set(options->above) && !options->above.ignores_preemption))
		return 0;
	return fail(-EINVAL, "%s says which instances are slow, so it needs --slow NAME",
		    threshold_is_set(options->above) ? "--above" : "--ignore-preemption");
}

static int parse_options(struct report_options *options, int argc, char **argv)
{
	int option, err = 0;

	while (!err && (option = getopt_long(argc, argv, ":i:o:e:h", long_options, NULL)) != -1)
		err = take_option(options, option, argv);
	if (err)
		return err;

	if (optind < argc && g_str_has_prefix(options->slow ?: options->span ?: "", "--"))
		return fail(-EINVAL, "%s needs a span's name", options->slow ? "--slow" : "--span");
	if (options->slow && options->span)
		return fail(-EINVAL, "--slow and --span are different reports: ask for one");
	/* A page explains some spans even without --slow. */
	err = options->reader.format->contents & CONTENT_PLOTS ? check_page(options) :
								 check_threshold(options);
	if (err)
		return err;

	options->slow = reader_options_name(&options->reader, options->slow);
	options->span = reader_options_name(&options->reader, options->span);
	options->reader.trace.defers_prescan =
		!options->slow && !options->span && !options->instances;
	return reader_options_refuse_arguments("report", argc, argv);
}

static int show(struct document *document, struct trace *trace, const void *context)
{
	const struct report_options *options = context;

	if (document_includes(document, CONTENT_PLOTS))
		return page_report(document, trace, options->slow, options->above,
				   (unsigned int)options->top);
	if (options->slow && options->instances)
		return report_slow_instances(document, trace, options->slow, options->above);
	if (options->slow)
		return report_slow(document, trace, options->slow, options->above,
				   (unsigned int)options->top);
	if (options->instances)
		return report_instances(document, trace, options->span);
	if (options->span)
		return report_span(document, trace, options->span, (unsigned int)options->top);
	return report_tree(document, trace, (unsigned int)options->top);
}

int cmd_report(int argc, char **argv)
{
	struct report_options options = { .top = DEFAULT_TOP };
	int status, err;

	reader_options_init(&options.reader);
	err = parse_options(&options, argc, argv);
	if (err)
		status = err == OPTIONS_DONE ? STATUS_OK : STATUS_USAGE;
	else
		status = view_run(&options.reader, show, &options, options.instances) ?
				 STATUS_ERROR :
				 STATUS_OK;
	reader_options_release(&options.reader);
	return status;
}
