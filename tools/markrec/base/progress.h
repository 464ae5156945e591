/* SPDX-License-Identifier: GPL-2.0 */
/* Progress through a file, from a reader to the command, which alone prints. */
#ifndef MARKREC_BASE_PROGRESS_H
#define MARKREC_BASE_PROGRESS_H

#include <stdint.h>

typedef void (*progress_fn)(uint64_t done, uint64_t size);

/* Progress is ignored until a command sets a callback. */
void progress_set_callback(progress_fn callback);

/* Each pass starts with done == 0, and ends with done == size. */
void progress_report(uint64_t done, uint64_t size);

#endif
