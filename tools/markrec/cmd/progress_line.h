/* SPDX-License-Identifier: GPL-2.0 */
/* Shows progress on the terminal while a large file is read. */
#ifndef MARKREC_CMD_PROGRESS_LINE_H
#define MARKREC_CMD_PROGRESS_LINE_H

#include <stdbool.h>

/* No progress is shown if results stream to the terminal during the pass. */
void progress_line_start(bool results_stream);
void progress_line_clear(void);

#endif
