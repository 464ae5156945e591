/* SPDX-License-Identifier: GPL-2.0 */
/* Parses what markrec prints, as a user's script would. */
#ifndef SELFTESTS_STREAM_H
#define SELFTESTS_STREAM_H

#include <stdbool.h>
#include <stdint.h>

#include "harness/shell.h"

struct entry {
	uint64_t time;
	char *comm;
	int pid;
	int tid;
	int cpu;
	char *what; /* a marker's kind, an event, or "lost" */
	bool is_sample;
	char *rest; /* the line from the value or the symbol on */
	uint64_t value;
	char *text;
};

struct stream {
	unsigned int count;
	struct entry *entries;
};

struct summary {
	unsigned long written;
	unsigned long lost;
	unsigned long emitted;
};

#define entries_for_each(item, stream)                    \
	for (const struct entry *item = (stream).entries; \
	     item < (stream).entries + (stream).count; item++)

/* Requires well-formed lines in time order. It passes over stack frames. */
struct stream stream_parse(const char *text);

/* Reads perf.data. It requires that markrec script succeeds without a warning. */
struct stream stream_read(void);

/* Records a command's markers alone. It requires success, and that the file holds them all. */
struct stream markers_of(const char *command);

/* Counts the entries with that kind or event, and whose rest holds part. */
unsigned int stream_count(struct stream stream, const char *what, const char *part);

/* A marker's count of that event, which it must have. */
uint64_t entry_count(const struct entry *entry, const char *event);

/* The marker counts from the messages of markrec record. */
struct summary summary_parse(const char *messages);

/* Returns the output of a stock perf command, and requires that it has nothing to warn of. */
char *perf_read(const char *arguments);

#endif
