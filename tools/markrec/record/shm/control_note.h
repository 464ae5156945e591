/* SPDX-License-Identifier: GPL-2.0 */
/* Follows the ELF note of proto/control.h. libelf cannot read an object out of a process's memory. */
#ifndef MARKREC_RECORD_SHM_CONTROL_NOTE_H
#define MARKREC_RECORD_SHM_CONTROL_NOTE_H

#include <stdbool.h>
#include <stdint.h>

/*
 * The object is at base in a process's memory, and the block's address is given. With a base of 0 it
 * is a file, and the address means nothing.
 */
bool control_note_find(int fd, uint64_t base, uint64_t *block);

#endif
