/* SPDX-License-Identifier: GPL-2.0 */
/* Vendor event names, through libpfm4, whose headers clash with the kernel's. */
#ifndef MARKREC_EVENTS_PFM_H
#define MARKREC_EVENTS_PFM_H

#include <stdbool.h>
#include <stdint.h>

struct vendor_event {
	uint32_t type;
	uint64_t config;
	uint64_t config1;
	uint64_t config2;
	bool exclude_user;
	bool exclude_kernel;
};

/* Returns 0, -ENOENT for a name that this CPU lacks, or -EINVAL with a reason. */
int pfm_vendor_lookup(const char *name, struct vendor_event *event, const char **reason);

typedef void (*vendor_event_fn)(void *context, const char *name, const char *description);

void pfm_vendor_list(vendor_event_fn take, void *context);

#endif
