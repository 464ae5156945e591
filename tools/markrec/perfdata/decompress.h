/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the payloads of compressed records, which form one zstd stream, back into whole records. */
#ifndef MARKREC_PERFDATA_DECOMPRESS_H
#define MARKREC_PERFDATA_DECOMPRESS_H

#include <glib.h>

#include "base/cursor.h"

struct decompressor;

/* The file's name is for messages. */
struct decompressor *decompressor_new(const char *name);
void decompressor_free(struct decompressor *stream);

/* Takes a compressed record's payload, which must last until decompressor_next() returns 0. */
void decompressor_feed(struct decompressor *stream, struct cursor payload);

/* Returns 1 with whole records, for g_bytes_unref(); 0 once the payload is used up; or an error. */
int decompressor_next(struct decompressor *stream, GBytes **records);

/* The size of the partial record, if any, that waits for the next payload. */
size_t decompressor_partial_size(const struct decompressor *stream);

#endif
