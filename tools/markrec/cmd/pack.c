// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/progress_line.h"
#include "cmd/reader_options.h"
#include "output/pack.h"
#include "perfdata/outfile.h"

#define OPTION_REDACT READER_OPTION_END
#define SUFFIX ".packed"

static const char help[] =
	"Usage: markrec pack [-i FILE] [-o FILE] [--redact]\n"
	"\n"
	"Write one compressed perf.data that gives the same answers on any machine. It has the\n"
	"names of its own addresses, and its stacks are unwound, so it holds no stack memory.\n"
	"\n"
	"  -i, --input FILE       the recording (default: " DEFAULT_FILE ")\n"
	"  -o, --output FILE      the result (default: the recording's name with " SUFFIX ")\n"
	"      --redact           replace marker texts, labels and the command line with tokens\n" READER_SYMBOLS_HELP
	"  -h, --help             print this help\n"
	"\n"
	"Example:\n"
	"  markrec pack -o slow.data && markrec report -i slow.data --slow request\n";

static const struct option long_options[] = {
	{ "input", required_argument, NULL, 'i' },
	{ "output", required_argument, NULL, 'o' },
	{ "redact", no_argument, NULL, OPTION_REDACT },
	READER_SYMBOLS_OPTIONS,
	{ "help", no_argument, NULL, 'h' },
	{},
};

struct pack_options {
	struct reader_options reader;
	const char *output;
	bool redacts;
};

static int take_option(struct pack_options *options, int option, char *const *argv)
{
	switch (option) {
	case 'o':
		options->output = optarg;
		if (!strcmp(optarg, OUTFILE_PIPE))
			return fail(-EINVAL, "-o needs a file: a pipe has no place for symbols");
		return 0;
	case OPTION_REDACT:
		options->redacts = true;
		return 0;
	case 'h':
		fputs(help, stdout);
		return OPTIONS_DONE;
	default:
		return reader_options_take(&options->reader, "pack", option, argv);
	}
}

static int parse_options(struct pack_options *options, int argc, char **argv)
{
	int option, err = 0;

	while (!err && (option = getopt_long(argc, argv, ":i:o:h", long_options, NULL)) != -1)
		err = take_option(options, option, argv);
	return err ?: reader_options_refuse_arguments("pack", argc, argv);
}

static void note_contents(const struct header *header, bool is_redacted)
{
	if (!is_redacted) {
		note("it holds the program's marker texts, labels and command line");
		suggest("--redact, to replace those with tokens");
		return;
	}

	note("marker texts, labels and the command line are tokens; the markers' values, the names of threads, functions and the host, and paths are not");
	pointers_for_each(const struct event, event, header->events) {
		const uint64_t type = event->attr.sample_type;

		if (type & PERF_SAMPLE_RAW && !event->is_marker && !event->is_wakeup)
			note("nor are the fields of %s", event->name);
		if (type & PERF_SAMPLE_REGS_INTR ||
		    (type & PERF_SAMPLE_REGS_USER && !event_copies_stack(event)))
			note("nor are the registers in the samples of %s", event->name);
	}
}

static int write_packed(struct infile *file, struct redactor *redactor, const char *name)
{
	struct outfile out = { .fd = -1 };
	struct pack_output output = { .name = name };
	int err = outfile_create(&out, name, false);
	g_autofree char *size = NULL;

	output.fd = out.fd;
	err = err ?: pack_write(file, redactor, &output);
	if (!err)
		outfile_commit(&out);
	err = outfile_close(&out) ?: err;
	if (err)
		return err;

	size = g_format_size_full(output.size, G_FORMAT_SIZE_IEC_UNITS);
	note("wrote %s (%s)", name, size);
	note_contents(file->header, redactor);
	return 0;
}

static int pack(const struct pack_options *options)
{
	const char *input = options->reader.input;
	g_autofree char *name =
		g_strconcat(strcmp(input, "-") ? input : DEFAULT_FILE, SUFFIX, NULL);
	struct redactor *redactor = NULL;
	struct infile file;
	int err = infile_open(&file, input) ?: pack_check(&file, options->redacts);

	if (!err && options->redacts) {
		redactor = redactor_new();
		err = redactor ? 0 : -EIO;
	}
	err = err ?: write_packed(&file, redactor, options->output ?: name);
	redactor_free(redactor);
	infile_close(&file);
	return err;
}

int cmd_pack(int argc, char **argv)
{
	struct pack_options options = {};
	int err;

	reader_options_init(&options.reader);
	err = parse_options(&options, argc, argv);
	if (err)
		return err == OPTIONS_DONE ? STATUS_OK : STATUS_USAGE;

	progress_line_start(false);
	return pack(&options) ? STATUS_ERROR : STATUS_OK;
}
