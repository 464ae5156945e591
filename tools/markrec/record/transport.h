/* SPDX-License-Identifier: GPL-2.0 */
/* Which way the markers travel. */
#ifndef MARKREC_RECORD_TRANSPORT_H
#define MARKREC_RECORD_TRANSPORT_H

#include "record/target.h"

enum transport {
	TRANSPORT_AUTO,
	TRANSPORT_KERNEL,
	TRANSPORT_RING,
	TRANSPORT_NONE, /* a target that is running already, without the module */
};

struct transport_choice {
	enum transport transport; /* never TRANSPORT_AUTO */
	bool has_perf; /* whether perf_event_open is allowed at all */
};

/* It says so when it settles for less than the default. */
int transport_choose(enum transport asked, const struct target_options *target,
		     struct transport_choice *choice);

#endif
