/* SPDX-License-Identifier: GPL-2.0 */
/* Markers, samples and losses as one stream of lines. */
#ifndef MARKREC_OUTPUT_SCRIPT_SCRIPT_H
#define MARKREC_OUTPUT_SCRIPT_SCRIPT_H

#include "output/sink.h"
#include "perfdata/reader.h"

/* Stops early, without an error of its own, once the sink has one. */
int script_print(struct reader *reader, const struct header *header, struct sink *sink);

#endif
