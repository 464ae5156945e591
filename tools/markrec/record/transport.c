// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/perfmark.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "host/module.h"
#include "host/perf_open.h"
#include "proto/ring.h"
#include "record/module_source.h"
#include "record/shm/transport.h"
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

/* The device is for the programs to open, so markrec's own access to it does not matter. */
static int choose_for_running(enum transport *transport)
{
	if (!perf_open_is_allowed())
		return -EACCES;

	if (*transport == TRANSPORT_AUTO)
		*transport = module_is_loaded() ? TRANSPORT_KERNEL : best_transport();
	return 0;
}

/* Replaces TRANSPORT_AUTO by the best transport that can work. */
static int choose(const struct record_options *options, enum transport *transport, bool *has_perf)
{
	*has_perf = true;
	if (*transport == TRANSPORT_KERNEL)
		return require_kernel();
	if (options->target.kind != TARGET_COMMAND)
		return choose_for_running(transport);

	*has_perf = perf_open_is_allowed();
	if (!*has_perf) {
		note("recording markers alone, over the ring transport");
		*transport = TRANSPORT_RING;
	} else if (*transport == TRANSPORT_AUTO) {
		*transport = best_transport();
	}
	return 0;
}

static int open_rings(const struct record_options *options, GPtrArray *sources, enum shm_role role)
{
	struct marker_source *source;
	const int err = shm_transport_new(&source, options, role);

	g_ptr_array_add(sources, source);
	if (role != SHM_STANDBY && options->sampling.stacks && !options->probes)
		note("stacks at markers need --transport=kernel: these will have only their caller");
	if (source->env_name && options->command[0] && getenv(RING_ENVIRONMENT))
		note("the markrec that this one runs under will not get the program's markers");
	return err;
}

int transport_open(const struct record_options *options, GPtrArray *sources, bool *has_perf)
{
	enum transport transport = options->transport;
	const int err = choose(options, &transport, has_perf);

	if (err)
		return err;
	if (transport == TRANSPORT_KERNEL) {
		g_ptr_array_add(sources, module_source_new(options->counters));
		return open_rings(options, sources, SHM_STANDBY);
	}
	if (options->counters) {
		note("--count needs the kernel transport, since only the module can read counters at a marker");
		if (*has_perf)
			suggest("sudo modprobe perfmark, and --transport=kernel");
		return -EOPNOTSUPP;
	}
	return open_rings(options, sources, *has_perf ? SHM_MAIN : SHM_WITHOUT_PERF);
}
