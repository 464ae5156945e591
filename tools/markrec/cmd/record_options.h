/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MARKREC_CMD_RECORD_OPTIONS_H
#define MARKREC_CMD_RECORD_OPTIONS_H

#include "record/keep/keep.h"
#include "record/session.h"

struct record_options {
	struct capture_options capture;
	struct keep_options keep;
	const char *output;
	bool to_pipe; /* the output is standard output */
	bool live;
	bool wait_all;
	const char *control; /* or NULL */
	uint64_t delay_ns; /* after which the samplers are enabled, or 0 */
	uint64_t duration_ns; /* 0 for no limit */
	char **command; /* may be empty */
};

/* Returns 0, OPTIONS_DONE or an error. record_options_release() must follow in each case. */
int record_options_parse(struct record_options *options, int argc, char **argv);
void record_options_release(struct record_options *options);

#endif
