// SPDX-License-Identifier: GPL-2.0
/* perfmark: a program's own markers in the perf buffer. */
#include <linux/init.h>
#include <linux/module.h>

#include "active.h"
#include "device.h"
#include "listeners.h"
#include "pmu.h"
#include "trace.h"

static int __init perfmark_init(void)
{
	int err;

	perfmark_active_init();
	perfmark_trace_init();

	err = perfmark_listeners_init();
	if (err)
		return err;

	err = perfmark_pmu_register();
	if (err)
		goto err_listeners;

	err = perfmark_device_register();
	if (err)
		goto err_pmu;

	perfmark_pmu_admit_events();
	return 0;

err_pmu:
	perfmark_pmu_unregister();
err_listeners:
	perfmark_listeners_exit();
	return err;
}

static void __exit perfmark_exit(void)
{
	perfmark_device_unregister();
	perfmark_pmu_unregister();
	perfmark_listeners_exit();
}

module_init(perfmark_init);
module_exit(perfmark_exit);

MODULE_DESCRIPTION("Software PMU that puts a program's markers into the perf buffer");
MODULE_LICENSE("GPL");
