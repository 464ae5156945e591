// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/perfmark.h>
#include <unistd.h>

#include "capture/pmu.h"
#include "capture/source.h"
#include "capture/transport.h"
#include "diagnostic.h"

static bool module_is_loaded(void)
{
	uint32_t type;

	return pmu_type(PERFMARK_PMU_NAME, &type);
}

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

int transport_choose(enum transport asked, struct transport_choice *choice)
{
	*choice = (struct transport_choice){ .transport = asked, .has_perf = true };
	if (asked == TRANSPORT_KERNEL)
		return require_kernel();

	if (!source_is_possible()) {
		note("recording markers alone, over the ring transport");
		*choice = (struct transport_choice){ .transport = TRANSPORT_RING };
	} else if (asked == TRANSPORT_AUTO) {
		choice->transport = best_transport();
	}
	return 0;
}
