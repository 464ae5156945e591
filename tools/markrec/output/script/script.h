/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Prints markers, samples and lost records as lines, for "markrec script" and "record --live".
 *
 * In: the records of a perfdata reader, in time order.
 * Out: a line for each record and for each frame of its stack, to a sink.
 * Called by: cmd/script.c; and cmd/record.c, through live.h.
 */
#ifndef MARKREC_OUTPUT_SCRIPT_SCRIPT_H
#define MARKREC_OUTPUT_SCRIPT_SCRIPT_H

#include "analysis/record_filter.h"
#include "output/sink.h"
#include "perfdata/reader.h"

/*
 * The filter may be NULL. Returns the reader's error. A write error stops the printing, and stays
 * in the sink. With `shows_inlined`, the functions that are inlined at a frame come before it.
 */
int script_print(struct reader *reader, const struct header *header, struct record_filter *filter,
		 bool shows_inlined, struct sink *sink);

#endif
