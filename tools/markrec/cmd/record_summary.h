/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MARKREC_CMD_RECORD_SUMMARY_H
#define MARKREC_CMD_RECORD_SUMMARY_H

#include "capture/capture.h"

/* Says what was written and lost, and what to try next. The size is 0 if no file was kept. */
void record_summary(const struct capture_totals *totals, const char *output, uint64_t size);

#endif
