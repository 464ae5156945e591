/* SPDX-License-Identifier: GPL-2.0 */
/* The groups of --group-by with several keys. Such a group's name reads "customer=acme tier=2". */
#ifndef MARKREC_ANALYSIS_GROUP_KEYS_H
#define MARKREC_ANALYSIS_GROUP_KEYS_H

#include "analysis/instance.h"

#define GROUP_BY_VALUE "value"

struct group_keys;

/* The list is of struct name. GROUP_BY_VALUE stands for the instance's value, never for a label. */
struct group_keys *group_keys_new(struct intern_table *names, GPtrArray *list);
void group_keys_free(struct group_keys *keys);

bool group_keys_has_label(const struct group_keys *keys, const struct name *key);

/* These return the group with some of its parts replaced. A group without any part is NULL. */
const struct name *group_with_value(struct group_keys *keys, const struct name *group,
				    uint64_t value);
const struct name *group_with_label(struct group_keys *keys, const struct name *group,
				    struct label label);
const struct name *group_with_group(struct group_keys *keys, const struct name *group,
				    const struct name *over);

#endif
