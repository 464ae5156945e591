// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/progress_line.h"
#include "cmd/reader_options.h"
#include "perfdata/outfile.h"
#include "perfdata/repair.h"

static const char help[] =
	"Usage: markrec repair [-i FILE] [-o FILE]\n"
	"\n"
	"Make a recording that was cut short, or whose recorder was killed, readable by stock perf.\n"
	"It keeps every whole record. markrec's own readers need no repair.\n"
	"\n"
	"  -i, --input FILE    the recording (default: " DEFAULT_FILE ")\n"
	"  -o, --output FILE   the result (default: the same, and the original becomes FILE.old)\n"
	"  -h, --help          print this help\n"
	"\n"
	"Example:\n"
	"  markrec repair && perf report\n";

struct repair_options {
	const char *input;
	const char *output;
};

static int parse_options(struct repair_options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{ "input", required_argument, NULL, 'i' },
		{ "output", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, ":i:o:h", known, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return OPTIONS_DONE;
		}
		if (option != 'i' && option != 'o')
			return option_refuse("repair", option, argv);
		*(option == 'i' ? &options->input : &options->output) = optarg;
	}
	return reader_options_refuse_arguments("repair", argc, argv);
}

static bool lacks_formats(const struct infile *file)
{
	pointers_for_each(const struct event, event, file->header->events)
		if (event->attr.type == PERF_TYPE_TRACEPOINT &&
		    !file->features.by_bit[FEATURE_TRACING_DATA])
			return true;
	return false;
}

static int check(const struct infile *file, const struct salvage *salvage)
{
	if (infile_is_being_written(file))
		return fail(-EBUSY, "cannot repair %s: its recording is still running", file->name);
	if (!salvage->records)
		return fail(-ENODATA, "cannot repair %s: it has no whole record", file->name);
	if (lacks_formats(file))
		return fail(-ENODATA, "cannot repair %s: its tracepoint formats were cut off",
			    file->name);
	return 0;
}

static int repair(const struct infile *file, const char *output)
{
	struct outfile out = { .fd = -1 };
	struct salvage salvage;
	int err = repair_measure(file, &salvage);

	if (!err && !file->truncation && !salvage.left_over && !output) {
		note("%s %s, and is left as it is", file->name,
		     file->header->ends_early ? "ends early, but stock perf reads it" :
						"is complete");
		return 0;
	}

	output = output ?: file->name;
	err = err					  ?:
		      check(file, &salvage)		  ?:
		      outfile_create(&out, output, false) ?:
		      repair_write(file, &salvage, out.fd, output);
	if (!err) {
		outfile_commit(&out);
		note("wrote %s: %" PRIu64 " records, without %" PRIu64 " bytes of partial records",
		     output, salvage.records, salvage.left_over);
	}
	return outfile_close(&out) ?: err;
}

int cmd_repair(int argc, char **argv)
{
	struct repair_options options = { .input = DEFAULT_FILE };
	int err = parse_options(&options, argc, argv);
	struct infile file;

	if (err)
		return err == OPTIONS_DONE ? STATUS_OK : STATUS_USAGE;

	progress_line_start(false);
	err = infile_open(&file, options.input) ?: repair(&file, options.output);
	infile_close(&file);
	return err ? STATUS_ERROR : STATUS_OK;
}
