/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MARKREC_CMD_RECORD_PIPE_H
#define MARKREC_CMD_RECORD_PIPE_H

#include "cmd/record_options.h"

/* Refuses whatever would keep -o - from having standard output to itself. */
int record_pipe_check(const struct record_options *options);

#endif
