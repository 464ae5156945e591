/* SPDX-License-Identifier: GPL-2.0 */
/* A line on the terminal while a long file is read. */
#ifndef MARKREC_CMD_PROGRESS_LINE_H
#define MARKREC_CMD_PROGRESS_LINE_H

#include <stdbool.h>

/* It stays away if results stream to the same terminal meanwhile. */
void progress_line_start(bool results_stream);
void progress_line_clear(void);

#endif
