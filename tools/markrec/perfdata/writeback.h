/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sends a large recording to disk as it grows, and drops it from the page cache. The same few pages
 * then serve again and again: they do not push the program's own files out, and they are far quicker
 * than fresh ones in a virtual machine. A thread does the waiting, so a slow disk delays no record.
 */
#ifndef MARKREC_PERFDATA_WRITEBACK_H
#define MARKREC_PERFDATA_WRITEBACK_H

#include <glib.h>
#include <stdint.h>

struct writeback {
	int fd;
	uint64_t queued_until;
	GThreadPool *pool; /* NULL until the file is large */
};

/* The file is complete up to this offset. */
void writeback_advance(struct writeback *writeback, uint64_t offset);

/* It leaves what is still queued to the kernel. */
void writeback_stop(struct writeback *writeback);

#endif
