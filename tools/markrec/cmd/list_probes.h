/* SPDX-License-Identifier: GPL-2.0 */
/* "markrec list usdt" and "markrec list functions". */
#ifndef MARKREC_CMD_LIST_PROBES_H
#define MARKREC_CMD_LIST_PROBES_H

#include <glib.h>
#include <stdbool.h>

bool list_probes_is_kind(const char *word);

/* The words are a kind, a file unless there are pids (uint32_t), and a glob. Returns a status. */
int list_probes(char *const *words, const GArray *pids);

#endif
