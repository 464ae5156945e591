/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a perf.data file. After an error it discards records, and writer_flush() reports it. */
#ifndef MARKREC_PERFDATA_WRITER_H
#define MARKREC_PERFDATA_WRITER_H

#include "perfdata/header.h"

struct writer;

/* Writes all of it. An error has no diagnostic until it is passed to the second. */
int file_write_at(int fd, const void *bytes, size_t size, uint64_t offset);
int file_explain_write(const char *name, int err);

/* The header's events must be complete. The name is for messages. */
int writer_open_file(struct writer **result, int fd, const char *name, const struct header *header);
int writer_open_pipe(struct writer **result, int fd, const struct header *header);

/* One that has no file: it hands whole records to a function instead. */
typedef void (*writer_divert_fn)(void *context, const void *records, size_t size);
struct writer *writer_new_diverted(writer_divert_fn divert, void *context);

void writer_free(struct writer *writer);

/* Returns room for a record, 8-byte aligned, which the caller fills before the next call. */
void *writer_append(struct writer *writer, uint16_t size);

void *writer_copy(struct writer *writer, const struct perf_event_header *record);

/* Adds a record that is not a sample. The body's size is a multiple of 8. */
void writer_add(struct writer *writer, enum perf_event_type type, uint16_t misc, const void *body,
		size_t size, const struct record_trailer *trailer);

void writer_add_comm(struct writer *writer, uint32_t pid, uint32_t tid, uint64_t time,
		     const char *comm);

/* Promises that no later record is older than the newest one before the previous promise. */
void writer_end_round(struct writer *writer);

int writer_flush(struct writer *writer);

/* The records that have reached the file. */
struct file_section writer_data(const struct writer *writer);

/* Completes it, and gives a file's size. After an error it keeps as many records as it can. */
int writer_finish(struct writer *writer, uint64_t *size);

#endif
