// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/progress_line.h"
#include "cmd/reader_options.h"
#include "output/script/script.h"

#define OPTION_SPAN READER_OPTION_END
#define OPTION_INLINE (READER_OPTION_END + 1)

struct script_options {
	struct reader_options reader;
	const char *span;
	bool shows_inlined;
};

static const char help[] =
	"Usage: markrec script [OPTION]...\n"
	"\n"
	"Print a recording's markers and samples as one stream, in time order:\n"
	"\n"
	"  TIME COMM PID/TID [CPU] KIND VALUE TEXT\n"
	"  TIME COMM PID/TID [CPU] EVENT SYMBOL+OFFSET (OBJECT)\n"
	"\n"
	"  -i, --input FILE       the recording (default: " DEFAULT_FILE ")\n"
	"      --span NAME        only what lies inside these spans\n" READER_COMMON_HELP
	"      --inline           list the inlined functions in each stack too\n"
	"  -h, --help             print this help\n"
	"\n"
	"Examples:\n"
	"  markrec script --span request --time +2s,+2.1s\n"
	"  markrec script | grep -A20 'begin  *4711 request'\n";

static const struct option long_options[] = {
	{ "input", required_argument, NULL, 'i' },
	{ "span", required_argument, NULL, OPTION_SPAN },
	{ "pid", required_argument, NULL, READER_PID },
	{ "tid", required_argument, NULL, READER_TID },
	{ "time", required_argument, NULL, READER_TIME },
	{ "inline", no_argument, NULL, OPTION_INLINE },
	READER_SYMBOLS_OPTIONS,
	{ "help", no_argument, NULL, 'h' },
	{},
};

static int take_option(struct script_options *options, int option, char *const *argv)
{
	switch (option) {
	case OPTION_SPAN:
		options->span = optarg;
		return 0;
	case OPTION_INLINE:
		options->shows_inlined = true;
		return 0;
	case 'h':
		fputs(help, stdout);
		return OPTIONS_DONE;
	default:
		return reader_options_take(&options->reader, "script", option, argv);
	}
}

static int parse_options(struct script_options *options, int argc, char **argv)
{
	int option, err = 0;

	while (!err && (option = getopt_long(argc, argv, ":i:h", long_options, NULL)) != -1)
		err = take_option(options, option, argv);
	options->reader.trace.defers_prescan = !options->span;
	return err ?: reader_options_refuse_arguments("script", argc, argv);
}

static int print_records(const struct infile *file, struct record_filter *filter,
			 bool shows_inlined)
{
	g_auto(GStrv) missing = header_describe_missing(file->header);
	struct reader *reader = reader_new(file);
	struct sink sink;
	int err;

	progress_line_start(true);
	results_open(&sink, STDOUT_FILENO);
	err = results_close(&sink,
			    script_print(reader, file->header, filter, shows_inlined, &sink));
	reader_free(reader);
	for (char **line = missing; *line; line++)
		note("%s", *line);
	return err;
}

/* Without a filter nothing is analysed, so none of the analysis's limits applies. */
static int print_all(const struct script_options *options)
{
	struct infile file;
	const int err = infile_open(&file, options->reader.input) ?:
				print_records(&file, NULL, options->shows_inlined);

	infile_close(&file);
	return err;
}

static int print_part(struct trace *trace, const struct script_options *options)
{
	const char *name = options->span;
	const struct name *span = name ? intern_string(trace->names, name) : NULL;
	struct record_filter *filter;
	int err = span ? trace_require_span_anywhere(trace, span) : 0;

	if (err)
		return err;
	filter = record_filter_new(trace, span);
	err = print_records(&trace->file, filter, options->shows_inlined);
	return record_filter_free(filter) ?: err;
}

static int print(const struct script_options *options)
{
	struct trace trace;
	int err;

	if (!options->span && !filter_is_set(&options->reader.trace.filter))
		return print_all(options);

	err = trace_open(&trace, options->reader.input, &options->reader.trace);
	if (!err)
		err = print_part(&trace, options);
	trace_close(&trace);
	return err;
}

int cmd_script(int argc, char **argv)
{
	struct script_options options = {};
	int status, err;

	reader_options_init(&options.reader);
	err = parse_options(&options, argc, argv);
	if (err)
		status = err == OPTIONS_DONE ? STATUS_OK : STATUS_USAGE;
	else
		status = print(&options) ? STATUS_ERROR : STATUS_OK;
	reader_options_release(&options.reader);
	return status;
}
