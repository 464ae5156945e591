/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a recording again: compressed, with its stacks unwound, and with its own symbols. */
#ifndef MARKREC_OUTPUT_PACK_H
#define MARKREC_OUTPUT_PACK_H

#include "perfdata/infile.h"
#include "perfdata/redact.h"

struct pack_output {
	int fd;
	const char *name; /* for messages */
	uint64_t size; /* set at the end */
};

/* Refuses a file that is not whole, or that has data which could not be left out or redacted. */
int pack_check(const struct infile *file, bool redacts);

/* The redactor may be NULL. This changes the file's header and features, which no reader can use then. */
int pack_write(struct infile *file, struct redactor *redactor, struct pack_output *output);

#endif
