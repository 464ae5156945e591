/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a binary's separate debug file, on this machine only. */
#ifndef MARKREC_SYMBOLS_SITES_DEBUG_FILE_H
#define MARKREC_SYMBOLS_SITES_DEBUG_FILE_H

#include "symbols/sites/binary.h"

/* Looks by build id and by .gnu_debuglink, where gdb does. Returns a descriptor or an error. */
int debug_file_open(const struct binary *binary);

#endif
