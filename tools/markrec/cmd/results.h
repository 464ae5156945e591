/* SPDX-License-Identifier: GPL-2.0 */
/* The sink that a verb prints its results to. */
#ifndef MARKREC_CMD_RESULTS_H
#define MARKREC_CMD_RESULTS_H

#include "output/sink.h"

void results_open(struct sink *sink, int fd);

/* Flushes and releases the sink. Returns a write error other than EPIPE, or else err. */
int results_close(struct sink *sink, int err);

#endif
