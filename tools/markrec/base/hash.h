/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MARKREC_BASE_HASH_H
#define MARKREC_BASE_HASH_H

#include <glib.h>
#include <stdint.h>

static inline guint hash_number(uint64_t number)
{
	return (guint)(number * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* For keys that point to a uint64_t. Before GLib 2.76, g_int64_hash() ignores the upper half. */
static inline guint hash_u64(const void *key)
{
	return hash_number(*(const uint64_t *)key);
}

#endif
