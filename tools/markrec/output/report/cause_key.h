/* SPDX-License-Identifier: GPL-2.0 */
/* A name for a cause that is the same in every recording that has it, for a database to group by. */
#ifndef MARKREC_OUTPUT_REPORT_CAUSE_KEY_H
#define MARKREC_OUTPUT_REPORT_CAUSE_KEY_H

#include "analysis/slow/cause.h"

/* Returns "function: reindex" or "thread: worker-#", for g_free(). */
char *cause_key(const struct cause *cause, const struct slow_instance *member);

#endif
