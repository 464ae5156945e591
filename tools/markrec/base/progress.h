/* SPDX-License-Identifier: GPL-2.0 */
/* How a reader tells a command how far it is. Like diagnostics, it is the command that prints. */
#ifndef MARKREC_BASE_PROGRESS_H
#define MARKREC_BASE_PROGRESS_H

#include <stdint.h>

typedef void (*progress_fn)(uint64_t done, uint64_t size);

/* Nobody watches unless a command asks to. */
void progress_set_callback(progress_fn watcher);

/* Each reading starts with 0 bytes done, and ends with all. */
void progress_report(uint64_t done, uint64_t size);

#endif
