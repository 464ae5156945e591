/* SPDX-License-Identifier: GPL-2.0 */
/* The command line of markrec record. */
#ifndef MARKREC_CMD_RECORD_OPTIONS_H
#define MARKREC_CMD_RECORD_OPTIONS_H

#include "record/options.h"

/* Returns 0, OPTIONS_DONE or an error. record_options_release() must follow in each case. */
int record_options_parse(struct record_options *options, int argc, char **argv);
void record_options_release(struct record_options *options);

#endif
