// SPDX-License-Identifier: GPL-2.0
/* The checks of what perf allows this user. */
#include <errno.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "doctor/checks.h"
#include "host/module.h"
#include "host/perf_open.h"
#include "record/perf/mmap.h"

/* perf's default. A smaller ring soon overflows. */
#define ADEQUATE_RING_SIZE (512 << 10)

/* Long enough for any PMU's minimum. */
#define PROBE_PERIOD 1000000

static bool can_probe(void)
{
	if (!perf_open_try(perf_dummy_attr(), SCOPE_SELF, -1))
		return true;
	note("this user cannot open perf events");
	return false;
}

enum health doctor_check_paranoid(void)
{
	const long paranoid = sysctl_kernel("perf_event_paranoid", 2);
	struct perf_event_attr attr = perf_dummy_attr();
	const int err = perf_open_try(attr, SCOPE_SELF, -1);

	if (err) {
		perf_open_explain(err, "perf events", &attr);
		return HEALTH_FAILED;
	}

	attr.exclude_kernel = 0;
	if (!perf_open_try(attr, SCOPE_SELF, -1)) {
		note("perf_event_paranoid is %ld, and this user may sample the kernel too",
		     paranoid);
		return HEALTH_OK;
	}
	note("perf_event_paranoid is %ld, and this user may sample user mode only", paranoid);
	suggest(paranoid > 1 ? "sudo sysctl kernel.perf_event_paranoid=1" :
			       "allowing it in the security policy, such as SELinux's");
	return HEALTH_LIMITED;
}

enum health doctor_check_pmu(void)
{
	struct perf_event_attr cycles = perf_dummy_attr();
	int err;

	if (!can_probe())
		return HEALTH_UNKNOWN;

	cycles.type = PERF_TYPE_HARDWARE;
	cycles.config = PERF_COUNT_HW_CPU_CYCLES;
	cycles.sample_period = PROBE_PERIOD;
	err = perf_open_try(cycles, SCOPE_SELF, -1);
	if (perf_open_flip_exclude_guest(err, &cycles) && !perf_open_try(cycles, SCOPE_SELF, -1))
		err = 0;
	if (!err) {
		note("a hardware PMU can sample cycles");
		perf_note_watchdog();
		return HEALTH_OK;
	}
	if (!perf_open_was_unsupported(err)) {
		perf_open_explain(err, "cycles", &cycles);
		return HEALTH_FAILED;
	}
	note("no hardware PMU can sample cycles, so markrec samples cpu-clock");
	suggest("if this is a virtual machine, pass its PMU through, as with QEMU's -cpu host");
	return HEALTH_LIMITED;
}

static enum health check_ring_sizes(size_t samples, size_t markers)
{
	g_autofree char *more =
		markers ? g_strdup_printf(", and %zu KiB for markers", markers >> 10) :
			  g_strdup("");

	note("each CPU gets a ring of %zu KiB for samples%s", samples >> 10, more);
	if (samples >= ADEQUATE_RING_SIZE && (!markers || markers >= ADEQUATE_RING_SIZE))
		return HEALTH_OK;

	note("that is all the locked memory that this user has left, and bursts may be lost");
	suggest("a higher 'ulimit -l', or sudo sysctl kernel.perf_event_mlock_kb=8192");
	return HEALTH_LIMITED;
}

/* Maps the rings that a recording with no options would. */
enum health doctor_check_memory(void)
{
	g_autoptr(GArray) cpus = NULL;
	enum health health = HEALTH_FAILED;
	struct mmaps mmaps = {};

	if (!can_probe())
		return HEALTH_UNKNOWN;

	cpus = cpus_online();
	mmaps.rings = array_of(struct perf_mmap);
	if (cpus && !mmaps_open(&mmaps, cpus, module_is_loaded()) &&
	    !mmaps_map(&mmaps, &(struct record_options){}))
		health = check_ring_sizes(mmaps.sizes[MMAP_SAMPLES], mmaps.sizes[MMAP_MARKERS]);
	mmaps_release(&mmaps);
	return health;
}
