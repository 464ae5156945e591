/* SPDX-License-Identifier: GPL-2.0 */
/* Formats a deferred printf marker; see proto/printf.h. The entry may hold anything. */
#ifndef MARKREC_RECORD_SHM_PRINTF_TEXT_H
#define MARKREC_RECORD_SHM_PRINTF_TEXT_H

#include <linux/perfmark.h>
#include <stdint.h>
#include <sys/types.h>

#include "proto/arena.h"

#define PRINTF_MAX_SIZE ARENA_CHUNK_SIZE

/* Formatting stops once the text is too long, so there is room for one conversion more. */
#define PRINTF_TEXT_SIZE (PERFMARK_TEXT_MAX + PRINTF_MAX_SIZE + 1024)

/*
 * Returns the text's length, which is above PERFMARK_TEXT_MAX if it must be cut. Returns -1 if the
 * library could not have written the payload.
 */
ssize_t printf_text(char text[PRINTF_TEXT_SIZE], const char *payload, size_t size, uint64_t layout);

#endif
