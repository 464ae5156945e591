// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/progress_line.h"
#include "cmd/reader_options.h"
#include "output/export/export.h"

#define OPTION_SPAN READER_OPTION_END

struct export_options {
	struct reader_options reader;
	int format; /* an index into EXPORTS, or negative */
	const char *span;
	const char *output; /* NULL for standard output */
};

#define EXPORT_ROW(name, function, purpose)          \
	{                                            \
		G_STRINGIFY(name), function, purpose \
	}
static const struct {
	const char *name;
	export_fn *write;
	const char *purpose;
} exports[] = { EXPORTS(EXPORT_ROW) };

static const char help_start[] =
	"Usage: markrec export --format FORMAT [OPTION]...\n\nWrite a recording for another tool.\n\n";
static const char help_end[] =
	"      --span NAME        only what lies inside these spans\n"
	"  -i, --input FILE       the recording (default: " DEFAULT_FILE ")\n"
	"  -o, --output FILE      where to write (default: standard output)\n"
	"  -e, --event EVENT      the sampled event to take, if there are several\n" READER_COMMON_HELP
	"  -h, --help             print this help\n"
	"\n"
	"Examples:\n"
	"  markrec export --format firefox -o profile.json\n"
	"  markrec export --format folded --span request | flamegraph.pl >request.svg\n";

static const struct option long_options[] = {
	{ "span", required_argument, NULL, OPTION_SPAN },
	{ "output", required_argument, NULL, 'o' },
	READER_LONG_OPTIONS,
};

static int take_option(struct export_options *options, int option, char *const *argv)
{
	switch (option) {
	case READER_FORMAT:
		options->format = reader_options_choose_format(optarg, NAMES_OF(EXPORTS));
		return MIN(options->format, 0);
	case OPTION_SPAN:
		options->span = optarg;
		return 0;
	case 'o':
		options->output = strcmp(optarg, "-") != 0 ? optarg : NULL;
		return 0;
	case 'h':
		fputs(help_start, stdout);
		for (size_t i = 0; i < G_N_ELEMENTS(exports); i++)
			printf("      --format %-9s %s\n", exports[i].name, exports[i].purpose);
		fputs(help_end, stdout);
		return OPTIONS_DONE;
	default:
		return reader_options_take(&options->reader, "export", option, argv);
	}
}

static int parse_options(struct export_options *options, int argc, char **argv)
{
	int option, err = 0;

	while (!err && (option = getopt_long(argc, argv, ":i:o:e:h", long_options, NULL)) != -1)
		err = take_option(options, option, argv);
	if (!err)
		err = reader_options_refuse_arguments("export", argc, argv);
	if (!err && options->format < 0)
		return fail(-EINVAL, "export needs --format, one of " NAMES_OF(EXPORTS));
	return err;
}

static void note_gaps(const struct trace *trace)
{
	const struct prescan *prescan = &trace->prescan;

	if (prescan->lost_markers || prescan->lost_records)
		note("the recording lost %" G_GUINT64_FORMAT " markers and %" G_GUINT64_FORMAT
		     " other records",
		     prescan->lost_markers, prescan->lost_records);
	if (trace_is_tail_sampled(trace))
		note("the recording is tail-sampled (--keep-slow), and is not the whole run");
}

static int export_trace(struct trace *trace, const struct export_options *options)
{
	const struct name *span = options->span ? intern_string(trace->names, options->span) : NULL;
	const int fd =
		(span ? trace_require_span(trace, span) : 0) ?: results_create(options->output);
	struct sink sink;
	int err;

	if (fd < 0)
		return fd;

	results_open(&sink, fd);
	err = results_close(&sink, exports[options->format].write(&sink, trace, span));
	if (options->output && close(fd) && !err)
		err = fail(-errno, "cannot write %s: %m", options->output);
	note_gaps(trace);
	return err || !trace->is_damaged ? err : -EINVAL;
}

int cmd_export(int argc, char **argv)
{
	struct export_options options = { .format = -1 };
	struct trace trace;
	int err;

	reader_options_init(&options.reader);
	err = parse_options(&options, argc, argv);
	if (err) {
		reader_options_release(&options.reader);
		return err == OPTIONS_DONE ? STATUS_OK : STATUS_USAGE;
	}

	progress_line_start(!options.output);
	err = trace_open(&trace, options.reader.input, &options.reader.trace);
	if (!err)
		err = export_trace(&trace, &options);
	trace_close(&trace);
	reader_options_release(&options.reader);
	return err ? STATUS_ERROR : STATUS_OK;
}
