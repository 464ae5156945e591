// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "host/hybrid.h"
#include "host/perf_open.h"
#include "host/sysfs.h"
#include "perfdata/header.h"
#include "record/perf/evsel.h"
#include "record/perf/sample_events.h"
#include "symbols/regs.h"

struct opener {
	GPtrArray *evsels;
	const struct sampling *sampling;
	const struct target *target;
	uint64_t max_frequency;
	bool lowered_frequency;
	bool excluded_kernel;
};

/* The kernel steers a frequency by the time between samples, which a gate makes meaningless. */
static int fix_period(struct event_spec *spec)
{
	if (!spec->attr.freq)
		return 0;
	if (!attr_is_clock(&spec->attr)) {
		note("--only-in needs a fixed period for %s", spec->name);
		suggest("-c N, such as -c 1M for cycles, or -e cpu-clock, which takes -F");
		return -EINVAL;
	}
	spec->attr.freq = 0;
	spec->attr.sample_period = MAX(NSEC_PER_SEC / spec->attr.sample_freq, 1);
	return 0;
}

static void set_rate(struct opener *opener, struct perf_event_attr *attr)
{
	const struct sampling *sampling = opener->sampling;

	if (!attr->sample_period && sampling->period) {
		attr->sample_period = sampling->period;
	} else if (!attr->sample_period) {
		attr->freq = 1;
		attr->sample_freq = sampling->frequency ? sampling->frequency : DEFAULT_FREQUENCY;
	}
	if (!attr->freq)
		return;

	/* Not for a fixed period, where this flag makes a software event sample every count. */
	attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (attr->sample_freq > opener->max_frequency) {
		attr->sample_freq = opener->max_frequency;
		opener->lowered_frequency = true;
	}
}

/* Samples every hit, whatever -F and -c say of the profile. */
static void set_tracepoint(struct perf_event_attr *attr)
{
	attr->sample_period = 1;
	/* Without its period, a hit that stands for N, as sched_stat_runtime's do, is N samples. */
	attr->sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD;
}

static void set_stacks(const struct sampling *sampling, struct perf_event_attr *attr)
{
	if (sampling->stacks)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (!sampling->stack_copy)
		return;

	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = USER_REGISTERS;
	attr->sample_stack_user = sampling->stack_copy;
	attr->exclude_callchain_user = 1;
}

/* Tries each CPU of a hybrid machine, since the core PMUs have different events. */
static int probe(const struct evsel *evsel, const struct target *target)
{
	int err = -EXDEV;

	array_for_each(const int, cpu, target->online) {
		const int fd = target_has_cpu(target, *cpu) ?
				       evsel_open_on(evsel, target, target_scope(target), *cpu) :
				       -EXDEV;

		if (fd == -EXDEV)
			continue;
		if (fd < 0)
			return fd;
		close(fd);
		err = 0;
		if (!hybrid_is_present(target->core_pmus))
			break;
	}
	return err;
}

static int try_evsel(struct opener *opener, const char *name, const struct event_spec *spec)
{
	struct evsel *evsel = evsel_new(EVSEL_SAMPLING, name, spec->attr);
	int err;

	evsel->on_any_core = spec->on_any_core;
	evsel->format = g_strdup(spec->format);
	/* A tracepoint is not tried: closing one takes tens of ms, and it has no fallback. */
	err = evsel->format ? 0 : probe(evsel, opener->target);
	/* If that does not help, the first error is the one to explain. */
	if (perf_open_flip_exclude_guest(err, &evsel->attr) && !probe(evsel, opener->target))
		err = 0;
	if (err)
		evsel_free(evsel);
	else
		g_ptr_array_add(opener->evsels, evsel);
	return err;
}

/* Leaves the attr of the last attempt in spec->attr. */
static int try_open(struct opener *opener, struct event_spec *spec)
{
	int err;

	set_stacks(opener->sampling, &spec->attr);
	/* As in perf. Intel's precise samples cannot be taken in a guest of this machine. */
	spec->attr.exclude_guest = spec->attr.precise_ip != 0;

	err = try_evsel(opener, spec->name, spec);
	if (perf_open_was_denied(err) && !spec->has_modes) {
		g_autofree char *name = event_spec_exclude_kernel(spec->name, &spec->attr);

		err = try_evsel(opener, name, spec);
		opener->excluded_kernel |= !err;
	}
	return err;
}

static int open_event(struct opener *opener, struct event_spec spec)
{
	int err;

	if (spec.format)
		set_tracepoint(&spec.attr);
	else
		set_rate(opener, &spec.attr);
	if (opener->sampling->by_thread && fix_period(&spec))
		return -EINVAL;

	err = try_open(opener, &spec);
	return err ? perf_open_explain(err, spec.name, &spec.attr) : 0;
}

static int open_default(struct opener *opener)
{
	struct event_spec cycles = {
		.name = (char *)"cycles",
		.attr = { .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES },
	};
	const struct event_spec clock = {
		.name = (char *)"cpu-clock",
		.attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK },
	};
	int err;

	/* Only a clock turns a frequency into a fixed period, and runs on every kind of core. */
	if (opener->sampling->by_thread)
		return open_event(opener, clock);

	set_rate(opener, &cycles.attr);
	err = try_open(opener, &cycles);
	if (!perf_open_was_unsupported(err))
		return err ? perf_open_explain(err, cycles.name, &cycles.attr) : 0;

	note("no hardware PMU can sample cycles here: using cpu-clock");
	return open_event(opener, clock);
}

static bool samples_switches(const GPtrArray *evsels)
{
	pointers_for_each(struct evsel, evsel, evsels)
		if (attr_is_software(&evsel->attr, PERF_COUNT_SW_CONTEXT_SWITCHES))
			return true;
	return false;
}

/*
 * Adds off-CPU stacks, which tell a wait for a lock from a wait for a disk. A switch happens in the
 * kernel, so the event is left out without privilege. A CPU target has too many switches.
 */
static void open_off_cpu_stacks(struct opener *opener)
{
	struct event_spec switches = {
		.name = (char *)"context-switches",
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
			  .sample_period = 1 },
		.has_modes = true,
	};

	if (opener->sampling->stacks && !opener->sampling->no_switches && opener->evsels->len &&
	    opener->target->kind != TARGET_CPUS && !samples_switches(opener->evsels))
		try_open(opener, &switches);
}

/* Readers take the first event for the profile. */
static int tracepoints_last(const void *a, const void *b)
{
	return !!(*(struct evsel *const *)a)->format - !!(*(struct evsel *const *)b)->format;
}

int sample_events_choose(GPtrArray *evsels, const struct sampling *sampling,
			 const struct target *target)
{
	struct opener opener = {
		.evsels = evsels,
		.sampling = sampling,
		.target = target,
		.max_frequency = (uint64_t)sysctl_kernel("perf_event_max_sample_rate", INT32_MAX),
	};
	int err = sampling->events ? 0 : open_default(&opener);

	for (unsigned int i = 0; !err && sampling->events && i < sampling->events->len; i++)
		err = open_event(&opener, *array_at(struct event_spec, sampling->events, i));
	if (err)
		return err;

	g_ptr_array_sort(evsels, tracepoints_last);
	open_off_cpu_stacks(&opener);
	if (opener.lowered_frequency)
		note("sampling at %" PRIu64 " Hz, which is kernel.perf_event_max_sample_rate",
		     opener.max_frequency);
	if (opener.excluded_kernel)
		note("sampling user mode only: the kernel needs root, or kernel.perf_event_paranoid=1");
	return 0;
}
