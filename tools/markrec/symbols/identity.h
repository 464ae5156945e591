/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a file is the one that was mapped. Its path does not show that. */
#ifndef MARKREC_SYMBOLS_IDENTITY_H
#define MARKREC_SYMBOLS_IDENTITY_H

#include <sys/types.h>

#include "perfdata/header.h"

/* A build id decides alone. Without one, each of the other fields counts unless it is 0. */
struct file_identity {
	struct build_id build_id;
	dev_t device;
	uint64_t inode;
	uint64_t mapped_at; /* on CLOCK_REALTIME: the file was mapped by then */
	uint64_t written_since; /* on CLOCK_REALTIME: a JIT's map was written after that */
	bool is_remote; /* it was mapped on a machine of another name */
};

/* Returns NULL if fd is that file, or else why it cannot be taken for that file. */
const char *file_mismatch(int fd, const struct file_identity *identity);

#endif
