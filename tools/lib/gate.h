/* SPDX-License-Identifier: MIT */
/* What a marker does to sampling, under markrec's --start-on, --stop-on and --only-in. */
#ifndef PERFMARK_LIB_GATE_H
#define PERFMARK_LIB_GATE_H

#include "gate_client.h"

/*
 * perfmark_gates_close() runs before the marker is sent, and returns the actions to pass to
 * perfmark_gates_open() afterwards. So a gate's samples lie between its markers. Both keep errno.
 */
unsigned int perfmark_gates_close(const struct gate_client *client,
				  const struct perfmark_marker *marker, const char *text);
void perfmark_gates_open(const struct gate_client *client, unsigned int actions);

#endif
