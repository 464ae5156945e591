// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "cmd/progress_line.h"
#include "cmd/reader_options.h"
#include "output/script/script.h"

static const char help[] = "Usage: markrec script [-i FILE]\n"
			   "\n"
			   "Print a recording's markers and samples as one stream, in time order:\n"
			   "\n"
			   "  TIME COMM PID/TID [CPU] KIND VALUE TEXT\n"
			   "  TIME COMM PID/TID [CPU] EVENT SYMBOL+OFFSET (OBJECT)\n"
			   "\n"
			   "  -i, --input FILE   the recording (default: " DEFAULT_FILE ")\n"
			   "  -h, --help         print this help\n"
			   "\n"
			   "Example:\n"
			   "  markrec script | grep -A20 'begin  *4711 request'\n";

static int parse_options(int argc, char **argv, const char **input)
{
	static const struct option long_options[] = {
		{ "input", required_argument, NULL, 'i' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, ":i:h", long_options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return OPTIONS_DONE;
		}
		if (option != 'i')
			return option_refuse("script", option, argv);
		*input = optarg;
	}
	return reader_options_refuse_arguments("script", argc, argv);
}

static int print_file(const struct infile *file)
{
	struct reader *reader = reader_new(file);
	struct sink sink;
	int err;

	progress_line_start(true);
	results_open(&sink, STDOUT_FILENO);
	err = results_close(&sink, script_print(reader, file->header, &sink));
	reader_free(reader);
	return err;
}

int cmd_script(int argc, char **argv)
{
	const char *input = DEFAULT_FILE;
	int err = parse_options(argc, argv, &input);
	struct infile file;

	if (err)
		return err == OPTIONS_DONE ? STATUS_OK : STATUS_USAGE;

	err = infile_open(&file, input);
	if (!err)
		err = print_file(&file);
	infile_close(&file);
	return err ? STATUS_ERROR : STATUS_OK;
}
