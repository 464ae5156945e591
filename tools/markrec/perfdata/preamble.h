/* SPDX-License-Identifier: GPL-2.0 */
/* All of a file that comes before its records. */
#ifndef MARKREC_PERFDATA_PREAMBLE_H
#define MARKREC_PERFDATA_PREAMBLE_H

#include "perfdata/sections.h"

/* Also fills in the header that it starts with, which has no records or features yet. */
GByteArray *preamble_build(const struct header *header, const struct sections *spare,
			   struct file_header *head);

#endif
