/* SPDX-License-Identifier: GPL-2.0 */
/* Where the PLT and the GOT lead. */
#ifndef MARKREC_SYMBOLS_SITES_GOT_H
#define MARKREC_SYMBOLS_SITES_GOT_H

#include "symbols/sites/binary.h"

struct got_slot {
	uint64_t slot; /* its own address */
	uint64_t address; /* of what the binary itself defines for it, or 0 */
	const char *symbol; /* or NULL */
};

/* Both fail if the address is not in the GOT, or not in the PLT. */
bool got_find_slot(struct binary *binary, uint64_t address, struct got_slot *slot);
bool got_find_stub(struct binary *binary, uint64_t address, struct got_slot *slot);

/* The address of the slot through which the binary reaches its own exported variable, or 0. */
uint64_t got_slot_of_variable(struct binary *binary, uint64_t address);

#endif
