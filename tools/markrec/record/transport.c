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

/* Programs find the rings through the environment, which only a launched program gets. */
static int choose_for_running(const struct record_options *options, enum transport *transport)
{
	const char *option = options->target.option;

	if (*transport == TRANSPORT_RING) {
		note("%s cannot be used with --transport=ring, which reaches only a program that markrec launches",
		     option);
		suggest("--transport=kernel");
		return -EINVAL;
	}
	if (!perf_open_is_allowed())
		return -EACCES;

	*transport = module_is_loaded() ? TRANSPORT_KERNEL : TRANSPORT_NONE;
	if (*transport == TRANSPORT_NONE && !options->probes) {
		note("the perfmark module is not loaded, so %s records no markers", option);
		suggest("sudo modprobe perfmark, before the program starts; or --span, which needs no module");
	}
	return 0;
}

/* Replaces TRANSPORT_AUTO by the best transport that can work. */
static int choose(const struct record_options *options, enum transport *transport, bool *has_perf)
{
	*has_perf = true;
	if (*transport == TRANSPORT_KERNEL)
		return require_kernel();
	if (options->target.kind != TARGET_COMMAND)
		return choose_for_running(options, transport);

	*has_perf = perf_open_is_allowed();
	if (!*has_perf) {
		note("recording markers alone, over the ring transport");
		*transport = TRANSPORT_RING;
	} else if (*transport == TRANSPORT_AUTO) {
		*transport = best_transport();
	}
	return 0;
}

static int open_rings(const struct record_options *options, GPtrArray *sources)
{
	struct marker_source *source;
	int err;

	if (options->sampling.stacks && !options->probes)
		note("stacks at markers need --transport=kernel: these will have only their caller");
	if (getenv(RING_ENVIRONMENT))
		note("the markrec that this one runs under will not get the program's markers");
	err = shm_transport_new(&source, options->marker_ring_size);
	g_ptr_array_add(sources, source);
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
		return 0;
	}
	if (options->counters) {
		note("--count needs the kernel transport, since only the module can read counters at a marker");
		if (*has_perf)
			suggest("sudo modprobe perfmark, and --transport=kernel");
		return -EOPNOTSUPP;
	}
	if (transport == TRANSPORT_RING)
		return open_rings(options, sources);
	if (options->probes)
		return 0;
	if (options->sampling.events && !options->sampling.events->len)
		return fail(-EINVAL, "with -e none, that leaves nothing to record");
	if (gate_rules_actions(&options->gates))
		return fail(-EINVAL, "without markers, --start-on and --stop-on cannot work");
	return 0;
}
