/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MARKREC_CMD_RECORD_SUMMARY_H
#define MARKREC_CMD_RECORD_SUMMARY_H

#include "perfdata/header.h"
#include "record/totals.h"

/* With was_filtered, not all that came in went to a file. */
void record_summary_counts(const struct record_totals *totals, const struct header *header,
			   bool was_filtered);
void record_summary_file(const char *output, uint64_t size);
void record_summary_next(const char *output);

#endif
