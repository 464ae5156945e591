/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Buffers records and hands them to a back end: writer_file.c, writer_pipe.c, writer_zstd.c in front
 * of either, or the in-memory one of record/keep/keep.c. After an error the writer discards records,
 * and writer_flush() reports it.
 */
#ifndef MARKREC_PERFDATA_WRITER_H
#define MARKREC_PERFDATA_WRITER_H

#include "perfdata/header.h"

/* A back end queues the diagnostics for its own errors. Only write() is required. */
struct writer_ops {
	/* Takes whole records, 8-byte aligned. It is not called again after an error. */
	int (*write)(void *backend, const void *records, size_t size);
	/* Gives BLOCK_SIZE aligned bytes for the next write(), which then need not copy them. */
	void *(*room)(void *backend);
	/* Implements writer_finish(). err is the error from write(), or 0. */
	int (*finish)(void *backend, int err, uint64_t *size);
	void (*free)(void *backend);
};

struct writer;

/* data_offset is where the first record will lie in the back end's file, or 0 without a file. */
struct writer *writer_new(const struct writer_ops *ops, void *backend, uint64_t data_offset);
void writer_free(struct writer *writer);

/* For a back end that writes to another writer. The new writer owns that one. */
struct writer *writer_new_above(const struct writer_ops *ops, void *backend, struct writer *below);

/*
 * The header's events must be complete, and its compression.level says whether to compress.
 * writer_free() must follow, even after an error.
 */
int writer_open_file(struct writer **result, int fd, const char *name, struct header *header);
int writer_open_pipe(struct writer **result, int fd, struct header *header);

/* As in "zstd --fast". It takes a fifth less time than level 1, for markers up to a fifth larger. */
#define COMPRESSION_DEFAULT_LEVEL (-1)
#define COMPRESSION_MAX_LEVEL 22

/* Puts zstd in front of a writer, or with level 0 returns that writer. */
struct writer *writer_compress(struct writer *below, struct compression *compression);

/* Returns room for a record, 8-byte aligned, which the caller fills before the next call. */
void *writer_append(struct writer *writer, uint16_t size);

/* Returns what the next writer_append() will, if that asks for no more than this size. */
void *writer_reserve(struct writer *writer, uint16_t size);

void *writer_copy(struct writer *writer, const struct perf_event_header *record);

/* Adds a record that is not a sample. The body's size is a multiple of 8. */
void writer_add(struct writer *writer, enum perf_event_type type, uint16_t misc, const void *body,
		size_t size, const struct record_trailer *trailer);

void writer_add_comm(struct writer *writer, uint32_t pid, uint32_t tid, uint64_t time,
		     const char *comm);

/* Promises that no later record is older than the newest record of the previous round. */
void writer_end_round(struct writer *writer);

int writer_flush(struct writer *writer);

/* For a back end that has failed outside write(). An error of 0 changes nothing. */
void writer_fail(struct writer *writer, int err);

/* The offset and size of the records that have reached the back end. */
struct file_section writer_data(const struct writer *writer);

/* Likewise, of what has reached the file: with compression, the compressed records. */
struct file_section writer_stored(const struct writer *writer);

/* Completes the output and gives a file's size. After an error, a file keeps what records it can. */
int writer_finish(struct writer *writer, uint64_t *size);

#endif
