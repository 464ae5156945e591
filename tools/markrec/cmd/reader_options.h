/* SPDX-License-Identifier: GPL-2.0 */
/* The options that the verbs which read a recording share. */
#ifndef MARKREC_CMD_READER_OPTIONS_H
#define MARKREC_CMD_READER_OPTIONS_H

#include "analysis/threshold.h"
#include "cmd/parse.h"
#include "output/table/document.h"

enum reader_option {
	READER_PID = 256,
	READER_TID,
	READER_TIME,
	READER_GROUP_BY,
	READER_FORMAT,
	READER_REDACT,
	READER_SYMFS,
	READER_DEBUGINFOD,
	READER_OPTION_END /* a verb numbers its own options from here */
};

#define READER_SYMBOLS_OPTIONS                                           \
	{ "symfs", required_argument, NULL, READER_SYMFS },              \
	{                                                                \
		"debuginfod", optional_argument, NULL, READER_DEBUGINFOD \
	}

/* Ends the long options of export. */
#define READER_LONG_OPTIONS                                                                   \
	{ "input", required_argument, NULL, 'i' }, { "event", required_argument, NULL, 'e' }, \
		{ "format", required_argument, NULL, READER_FORMAT },                         \
		{ "pid", required_argument, NULL, READER_PID },                               \
		{ "tid", required_argument, NULL, READER_TID },                               \
		{ "time", required_argument, NULL, READER_TIME }, READER_SYMBOLS_OPTIONS,     \
		{ "help", no_argument, NULL, 'h' },                                           \
	{                                                                                     \
	}

/* Ends those of report, show and diff. */
#define READER_DOCUMENT_OPTIONS                     \
	{ "output", required_argument, NULL, 'o' }, \
		{ "redact", no_argument, NULL, READER_REDACT }, READER_LONG_OPTIONS

/* The names in FORMATS or EXPORTS as one string, such as "table, csv, json". */
#define NAMES_OF(list) EXPAND_AND_QUOTE(list(ENTRY_NAME))
#define ENTRY_NAME(name, ...) name
#define EXPAND_AND_QUOTE(...) QUOTE(__VA_ARGS__)
#define QUOTE(...) #__VA_ARGS__
#define FORMAT_NAMES NAMES_OF(FORMATS)

#define READER_FILTERS_HELP                               \
	"      --pid PID,...      only these processes\n" \
	"      --tid TID,...      only these threads\n"   \
	"      --time FROM,UNTIL  only what begins in this range: 8989.5,8991 or +2s,+5s or 10%,90%\n"

#define READER_SYMBOLS_HELP                                                                  \
	"      --symfs DIR        look for the recorded programs under this directory too\n" \
	"      --debuginfod[=URLS]  download what is missing (default: from $DEBUGINFOD_URLS)\n"

#define READER_DOCUMENT_HELP                                                   \
	"      --format FORMAT    one of " FORMAT_NAMES " (default: table)\n"  \
	"  -o, --output FILE      where to write (default: standard output)\n" \
	"      --redact           replace marker texts, labels and the command line with tokens\n"

#define READER_COMMON_HELP READER_FILTERS_HELP READER_SYMBOLS_HELP

struct reader_options {
	const char *input;
	const char *output; /* NULL without -o */
	const struct format_ops *format;
	struct trace_options trace;
};

void reader_options_init(struct reader_options *options);
void reader_options_release(struct reader_options *options);

/* Takes -i, -o, -e and each enum reader_option, and refuses anything else. */
int reader_options_take(struct reader_options *options, const char *verb, int option,
			char *const *argv);

/* The file of -o, or NULL for standard output. */
static inline const char *reader_options_path(const struct reader_options *options)
{
	return g_strcmp0(options->output, "-") ? options->output : NULL;
}

/* Returns the name that a span or a label has in the trace: under --redact, its token. */
const char *reader_options_name(const struct reader_options *options, const char *typed);

/* Opens a recording with those options. trace_close() must follow, even after an error. */
int reader_options_open(const struct reader_options *options, const char *input,
			struct trace *trace);

/* Refuses words that are left over after the options. */
int reader_options_refuse_arguments(const char *verb, int argc, char *const *argv);

/* Takes --above: a time or a percentile. */
int reader_options_parse_above(const char *text, struct threshold *above);

/* Returns the index of the text in a string from NAMES_OF(), or an error. */
int reader_options_choose_format(const char *text, const char *names);

#endif
