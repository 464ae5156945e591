// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/progress_line.h"
#include "cmd/reader_options.h"
#include "output/export/export.h"
#include "output/units.h"

/* About half of V8's longest string. A viewer needs several times a file's size in memory. */
#define LARGE_TIMELINE 256000000

enum {
	OPTION_SPAN = READER_OPTION_END,
	OPTION_ABOVE,
};

struct export_options {
	struct reader_options reader;
	int format; /* an index into EXPORTS, or negative */
	const char *span;
	struct threshold above;
};

#define EXPORT_ROW(name, function, traits, purpose)          \
	{                                                    \
		G_STRINGIFY(name), function, traits, purpose \
	}
static const struct {
	const char *name;
	export_fn *write;
	unsigned int traits;
	const char *purpose;
} exports[] = { EXPORTS(EXPORT_ROW) };

static const char help_start[] =
	"Usage: markrec export --format FORMAT [OPTION]...\n\nWrite a recording for another tool.\n\n";
static const char help_end[] =
	"      --span NAME        only what lies inside these spans\n"
	"      --above LIMIT      only instances slower than this, such as 5ms or p99, and what they\n"
	"                         waited for; pprof keeps all, and labels these slow (default: p99)\n"
	"  -i, --input FILE       the recording (default: " DEFAULT_FILE ")\n"
	"  -o, --output FILE      where to write (default: standard output)\n"
	"  -e, --event EVENT      the sampled event to take, if there are several\n" READER_COMMON_HELP
	"  -h, --help             print this help\n"
	"\n"
	"Examples:\n"
	"  markrec export --format firefox -o profile.json\n"
	"  markrec export --format chrome --span request --above p99 -o slow.json\n"
	"  markrec export --format pprof -o profile.pb.gz\n"
	"  markrec export --format folded --span request | flamegraph.pl >request.svg\n";

static const struct option long_options[] = {
	{ "span", required_argument, NULL, OPTION_SPAN },
	{ "above", required_argument, NULL, OPTION_ABOVE },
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
	case OPTION_ABOVE:
		return reader_options_parse_above(optarg, &options->above);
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

static int refuse_terminal(const struct export_options *options, int fd)
{
	if (!(exports[options->format].traits & EXPORT_BINARY) || !isatty(fd))
		return 0;
	note("will not write --format %s to a terminal: it is binary",
	     exports[options->format].name);
	suggest("-o FILE");
	return -EINVAL;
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
	if (err || reader_options_path(&options->reader))
		return err;
	return refuse_terminal(options, STDOUT_FILENO);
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

static void note_slow(const struct selection *selection)
{
	const uint64_t *judged = selection->judged;
	const struct span_speed *only =
		selection->span ? intern_set_find(&selection->speeds.spans, KEY(selection->span)) :
				  NULL;
	const struct number_text slow = units_count(judged[SPEED_SLOW]);
	const struct number_text all = units_count(judged[SPEED_SLOW] + judged[SPEED_NORMAL]);

	if (!judged[SPEED_SLOW] && !judged[SPEED_NORMAL] && !judged[SPEED_UNKNOWN]) {
		note("nothing is exported: --above picks instances of spans, and there are none");
		suggest("without --above");
		return;
	}
	if (only)
		note("instances of '%s' above %s: %s of %s", only->name->text,
		     units_time((double)only->threshold).text, slow.text, all.text);
	else
		note("slow instances of %s: %s of %s",
		     selection->span ? "that span" : "the outermost spans", slow.text, all.text);
	if (judged[SPEED_UNKNOWN])
		note("instances left out, since they are incomplete or lost records: %s",
		     units_count(judged[SPEED_UNKNOWN]).text);
	if (!judged[SPEED_SLOW])
		suggest(selection->span ? "a lower --above" :
					  "a lower --above, or --span for an inner span");
	else if (!selection->trace->events.has_switches)
		note("the recording has no context switches, so it cannot show what they waited for");
	if (selection->lacks_waits)
		note("some slow instances are too long to trace all that they waited for");
}

static void note_size(const struct selection *selection, uint64_t size)
{
	if (size <= LARGE_TIMELINE)
		return;
	note("the timeline has %s MB, which a viewer may be unable to open",
	     units_count(size / 1000000).text);
	if (selection->slow)
		suggest("a higher --above, or --span or --time");
	else
		suggest("--above %s, for only the slow instances and what they waited for",
			trace_is_tail_sampled(selection->trace) ? "with a time" : "p99");
}

static int choose_part(struct selection *selection, const struct export_options *options)
{
	const bool labels_speeds = exports[options->format].traits & EXPORT_SPEEDS;
	struct trace *trace = selection->trace;
	int err = 0;

	if (options->span) {
		selection->span = intern_string(trace->names, options->span);
		err = trace_require_span(trace, selection->span);
	}
	if (err || (!labels_speeds && !threshold_is_set(options->above)))
		return err;

	err = speeds_measure(&selection->speeds, trace, selection->span, options->above);
	return err || labels_speeds ? err : selection_keep_slow(selection);
}

static int write_part(int fd, const struct selection *selection,
		      const struct export_options *options)
{
	struct sink sink;
	int err;

	results_open(&sink, fd);
	err = results_close(&sink, exports[options->format].write(&sink, selection));
	note_gaps(selection->trace);
	if (!err && selection->slow)
		note_slow(selection);
	if (!err && !sink.error && exports[options->format].traits & EXPORT_TIMELINE)
		note_size(selection, sink.flushed);
	return err;
}

static int export_trace(struct trace *trace, const struct export_options *options)
{
	const char *path = reader_options_path(&options->reader);
	struct selection selection = { .trace = trace };
	const int fd = choose_part(&selection, options) ?: results_create(path);
	int err = fd < 0 ? fd : refuse_terminal(options, fd) ?: write_part(fd, &selection, options);

	err = results_finish(fd, path, err);
	selection_release(&selection);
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

	progress_line_start(!reader_options_path(&options.reader));
	err = trace_open(&trace, options.reader.input, &options.reader.trace);
	if (!err)
		err = export_trace(&trace, &options);
	trace_close(&trace);
	reader_options_release(&options.reader);
	return err ? STATUS_ERROR : STATUS_OK;
}
