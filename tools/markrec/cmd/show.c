// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/clock.h"
#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/view.h"
#include "output/page/page.h"
#include "output/report/report.h"

#define DEFAULT_TOP 50
#define MAX_TOP 100000

enum {
	OPTION_START = READER_OPTION_END,
	OPTION_TOP,
};

struct show_options {
	struct reader_options reader;
	struct instance_query query;
	uint64_t top;
};

static const char help[] =
	"Usage: markrec show [OPTION]... SPAN [VALUE]\n"
	"\n"
	"Show one instance of a span as a waterfall: its child spans, labels and markers, what it\n"
	"ran, each wait, and what it waited for. It is the slowest instance, or the slowest with\n"
	"that value. The filters only choose the instance.\n"
	"\n"
	"  -i, --input FILE       the recording (default: " DEFAULT_FILE ")\n"
	"      --start TIME       the instance that began then, as a report's START gives it\n" READER_DOCUMENT_HELP
	"      --top N            how many spans, waits, runs and markers to list (default: 50 each)\n"
	"  -e, --event EVENT      the sampled event to profile, if there are several\n" READER_COMMON_HELP
	"  -h, --help             print this help\n"
	"\n"
	"Examples:\n"
	"  markrec show request\n"
	"  markrec show request 573 --format json\n";

static const struct option long_options[] = {
	{ "start", required_argument, NULL, OPTION_START },
	{ "top", required_argument, NULL, OPTION_TOP },
	READER_DOCUMENT_OPTIONS,
};

/* The time stands for all that begin with its digits. A double would lose the last of them. */
static int parse_start(const char *text, struct time_range *range)
{
	uint64_t unit = NSEC_PER_SEC;
	char *at;

	if (!g_regex_match_simple("^\\d{1,10}(\\.\\d{1,9})?\\z", text, G_REGEX_RAW, 0))
		return fail(-EINVAL,
			    "--start needs a time in seconds, such as 8989.123456, not '%s'", text);

	range->start = g_ascii_strtoull(text, &at, 10) * NSEC_PER_SEC;
	for (at += *at == '.'; *at; at++) {
		unit /= 10;
		range->start += (uint64_t)g_ascii_digit_value(*at) * unit;
	}
	range->end = range->start + unit;
	return 0;
}

static int parse_value(const char *text, struct instance_query *query)
{
	const bool is_hex = !g_ascii_strncasecmp(text, "0x", 2);

	query->has_value = g_ascii_string_to_unsigned(is_hex ? text + 2 : text, is_hex ? 16 : 10, 0,
						      UINT64_MAX, &query->value, NULL);
	if (query->has_value)
		return 0;

	note("an instance's value is a number of up to 64 bits, not '%s'", text);
	suggest("quotes around a name that has spaces, or -i before a recording");
	return -EINVAL;
}

static int take_option(struct show_options *options, int option, char *const *argv)
{
	switch (option) {
	case OPTION_START:
		return parse_start(optarg, &options->query.start);
	case OPTION_TOP:
		return option_count("--top", optarg, MAX_TOP, &options->top);
	case 'h':
		fputs(help, stdout);
		return OPTIONS_DONE;
	default:
		return reader_options_take(&options->reader, "show", option, argv);
	}
}

static int parse_options(struct show_options *options, int argc, char **argv)
{
	int option, err = 0;

	while (!err && (option = getopt_long(argc, argv, ":i:o:e:h", long_options, NULL)) != -1)
		err = take_option(options, option, argv);
	if (err)
		return err;

	if (optind == argc) {
		note("show needs a span's name");
		suggest("markrec report lists the spans; then markrec show SPAN [VALUE]");
		return -EINVAL;
	}
	options->reader.trace.defers_prescan = true;
	options->query.name = reader_options_name(&options->reader, argv[optind++]);
	if (optind < argc)
		err = parse_value(argv[optind++], &options->query);
	return err ?: reader_options_refuse_arguments("show", argc, argv);
}

static int show(struct document *document, struct trace *trace, const void *context)
{
	const struct show_options *options = context;
	const int err = report_show(document, trace, &options->query, (unsigned int)options->top);

	if (!err && document_includes(document, CONTENT_PLOTS))
		page_recording(document, trace, NULL);
	return err;
}

int cmd_show(int argc, char **argv)
{
	struct show_options options = { .top = DEFAULT_TOP };
	int status, err;

	reader_options_init(&options.reader);
	err = parse_options(&options, argc, argv);
	if (err)
		status = err == OPTIONS_DONE ? STATUS_OK : STATUS_USAGE;
	else
		status =
			view_run(&options.reader, show, &options, false) ? STATUS_ERROR : STATUS_OK;
	reader_options_release(&options.reader);
	return status;
}
