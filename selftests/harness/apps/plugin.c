// SPDX-License-Identifier: GPL-2.0
/* A shared object that brings libperfmark into a program that does not link it. */
#include <perfmark.h>

#include "spin.h"

DEFINE_SPIN(plugin_spin)

void plugin_run(void);

void plugin_run(void)
{
	perf_marker(1, "in the plugin");
	plugin_spin(100000);
}
