// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/perfmark.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "host/module.h"
#include "host/perf_open.h"
#include "record/transport.h"

static int require_kernel(void)
{
	if (!module_is_loaded()) {
		note("cannot use --transport=kernel: the perfmark module is not loaded");
		suggest("sudo insmod perfmark.ko (once installed, modprobe perfmark), or --transport=ring");
		return -ENODEV;
	}
	if (access(PERFMARK_DEVICE, R_OK | W_OK)) {
		note("cannot use --transport=kernel: the program could not open " PERFMARK_DEVICE
		     ": %m");
		suggest("sudo chmod 666 " PERFMARK_DEVICE ", or --transport=ring");
		return -errno;
	}
	return 0;
}

static enum transport best_transport(void)
{
	if (!module_is_loaded())
		note("the perfmark module is not loaded: using the ring transport");
	else if (access(PERFMARK_DEVICE, R_OK | W_OK))
		note("cannot open " PERFMARK_DEVICE " (%m): using the ring transport");
	else
		return TRANSPORT_KERNEL;
	return TRANSPORT_RING;
}

/* Rings are offered through the environment, which only a launched program gets. */
static int choose_for_running(enum transport asked, const char *option, enum transport *transport)
{
	if (asked == TRANSPORT_RING) {
		note("%s cannot be used with --transport=ring, which reaches only a program that markrec launches",
		     option);
		suggest("--transport=kernel");
		return -EINVAL;
	}
	if (!perf_open_is_allowed())
		return -EACCES;

	*transport = module_is_loaded() ? TRANSPORT_KERNEL : TRANSPORT_NONE;
	if (*transport == TRANSPORT_NONE) {
		note("the perfmark module is not loaded, so %s records no markers", option);
		suggest("sudo modprobe perfmark, before the program starts");
	}
	return 0;
}

int transport_choose(enum transport asked, const struct target_options *target,
		     struct transport_choice *choice)
{
	*choice = (struct transport_choice){ .transport = asked, .has_perf = true };
	if (asked == TRANSPORT_KERNEL)
		return require_kernel();
	if (target->kind != TARGET_COMMAND)
		return choose_for_running(asked, target->option, &choice->transport);

	if (!perf_open_is_allowed()) {
		note("recording markers alone, over the ring transport");
		*choice = (struct transport_choice){ .transport = TRANSPORT_RING };
	} else if (asked == TRANSPORT_AUTO) {
		choice->transport = best_transport();
	}
	return 0;
}
