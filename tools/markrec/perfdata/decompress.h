/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the payloads of "perf record -z", which form one zstd stream, back into whole records. */
#ifndef MARKREC_PERFDATA_DECOMPRESS_H
#define MARKREC_PERFDATA_DECOMPRESS_H

#include <sys/types.h>

#include "base/cursor.h"

struct decompressor;

/* The file's name is for messages. */
struct decompressor *decompressor_new(const char *name);

/* Returns the size of the partial record, if any, with which the stream ended. */
size_t decompressor_free(struct decompressor *stream);

/*
 * Consumes input and gives whole records, valid until the next call. Returns their size, 0 once the
 * input is used up, or an error.
 */
ssize_t decompressor_next(struct decompressor *stream, struct cursor *input, const void **records);

#endif
