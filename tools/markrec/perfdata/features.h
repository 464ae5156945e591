/* SPDX-License-Identifier: GPL-2.0 */
/* The optional sections that follow a file's data. */
#ifndef MARKREC_PERFDATA_FEATURES_H
#define MARKREC_PERFDATA_FEATURES_H

#include "base/cursor.h"
#include "perfdata/header.h"

struct feature {
	enum file_feature bit;
	const char *name;
	void (*write)(const struct header *header, GByteArray *out);
	/* NULL where markrec has no use for it. Damage is reported through the cursor. */
	void (*read)(struct header *header, struct cursor *in);
};

/* In the order of their bits, and ended by one without a name. */
extern const struct feature features[];

#endif
