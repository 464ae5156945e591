/* SPDX-License-Identifier: GPL-2.0 */
/* What the verbs that analyse a recording share: some options, and their output. */
#ifndef MARKREC_CMD_READER_OPTIONS_H
#define MARKREC_CMD_READER_OPTIONS_H

#include "analysis/trace.h"
#include "cmd/parse.h"
#include "output/table/document.h"

enum reading_option {
	READING_PID = 256,
	READING_TID,
	READING_TIME,
	READING_GROUP_BY,
	READING_FORMAT,
	READING_VERBS_OWN
};

#define READING_FILTERS                                          \
	{ "event", required_argument, NULL, 'e' },               \
		{ "pid", required_argument, NULL, READING_PID }, \
		{ "tid", required_argument, NULL, READING_TID }, \
	{                                                        \
		"time", required_argument, NULL, READING_TIME    \
	}

#define FORMAT_WORD(name, ops) " " name
#define FORMAT_WORDS FORMATS(FORMAT_WORD)

#define READING_FILTERS_HELP                              \
	"      --pid PID,...      only these processes\n" \
	"      --tid TID,...      only these threads\n"   \
	"      --time FROM,UNTIL  only what begins then: 8989.5,8991 or +2s,+5s or 10%,90%\n"

struct reading {
	const char *input;
	const struct format_ops *format;
	struct trace_options trace;
};

void reading_init(struct reading *reading);
void reading_release(struct reading *reading);

/* Takes -i, -e and each enum reading_option, and refuses anything else. */
int reading_take_option(struct reading *reading, const char *verb, int option, char *const *argv);

/* Refuses words that are left over after the options. */
int reader_options_refuse_arguments(const char *verb, int argc, char *const *argv);

/* Returns the index of the text in a list that ends with NULL, or an error. */
int reading_choose(const char *option, const char *text, const char *const *choices);

#endif
