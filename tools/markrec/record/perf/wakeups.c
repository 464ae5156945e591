// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "host/procfs.h"
#include "host/tracefs.h"
#include "record/perf/wakeups.h"

#define FAILURE "cannot record wake-ups"

/* The waker's kernel frames tell a timer or a disk from a thread. */
static void set_kernel_stack(struct evsel *evsel, const struct sampling *sampling)
{
	evsel->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	evsel->attr.exclude_callchain_user = 1;
	evsel->packs_stack = !sampling->stacks;
}

/* Returns NULL if tracefs does not show the tracepoint. */
static struct evsel *wakeup_evsel_new(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_RAW,
	};
	uint64_t id = 0;
	char *format = tracefs_format(WAKEUP_EVENT, &id);
	struct evsel *evsel;

	if (!format)
		return NULL;
	attr.config = id;
	evsel = evsel_new(EVSEL_WAKEUPS, WAKEUP_EVENT, attr);
	evsel->format = format;
	return evsel;
}

static int explain_namespace(void)
{
	note(FAILURE
	     ": markrec is in a pid namespace, and the kernel names a woken thread by its id outside");
	suggest("markrec on the host, with -p or -G; or docker run --pid=host");
	return -EOPNOTSUPP;
}

static int explain_missing(void)
{
	if (!tracefs_is_readable())
		return tracefs_explain(FAILURE);
	note(FAILURE ": this user cannot read the tracepoint " WAKEUP_EVENT " in tracefs");
	suggest("sudo markrec");
	return -EACCES;
}

static int explain_refusal(int err, const struct evsel *evsel)
{
	if (!perf_open_was_denied(err))
		return perf_open_explain(err, evsel->name, &evsel->attr);
	note(FAILURE ": a tracepoint's data needs root or CAP_PERFMON");
	suggest("sudo markrec, or sudo sysctl kernel.perf_event_paranoid=-1");
	return err;
}

static int try_open(struct wakeups *wakeups, const struct record_options *options,
		    const struct target *target)
{
	const enum wakeup_mode mode = options->wakeups;
	const bool is_quiet = mode == WAKEUPS_DEFAULT;
	struct evsel *evsel;
	int fd;

	if (!procfs_has_global_pids())
		return is_quiet ? 0 : explain_namespace();
	evsel = wakeup_evsel_new();
	if (!evsel)
		return is_quiet ? 0 : explain_missing();

	set_kernel_stack(evsel, &options->sampling);
	evsel->on_all_tasks = mode == WAKEUPS_ALL;
	fd = evsel_open_on(evsel, target,
			   evsel->on_all_tasks ? SCOPE_ALL_TASKS : target_scope(target),
			   *array_at(int, target->online, 0));
	if (fd < 0) {
		const int err = is_quiet ? 0 : explain_refusal(fd, evsel);

		evsel_free(evsel);
		return err;
	}
	wakeups->evsel = evsel;
	wakeups->trial_fd = fd;
	wakeups->sees_all = evsel->on_all_tasks || target_is_whole_machine(target);
	return 0;
}

/* Returns whether the user's own events record wake-ups. */
static bool adopt_users_events(GPtrArray *evsels, const struct record_options *options)
{
	const enum wakeup_mode mode = options->wakeups;
	bool found = false;

	for (unsigned int i = evsels->len; i-- > 0;) {
		struct evsel *evsel = g_ptr_array_index(evsels, i);

		if (strcmp(evsel->name, WAKEUP_EVENT) != 0)
			continue;
		if (mode == WAKEUPS_ALL)
			g_ptr_array_remove_index(evsels, i);
		else if (!(evsel->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
			set_kernel_stack(evsel, &options->sampling);
		found = mode != WAKEUPS_ALL;
	}
	return found;
}

int wakeups_choose(struct wakeups *wakeups, GPtrArray *sample_events,
		   const struct record_options *options, const struct target *target)
{
	const enum wakeup_mode mode = options->wakeups;
	const bool is_gated =
		options->starts_disabled || options->control || gate_rules_actions(&options->gates);

	if (adopt_users_events(sample_events, options)) {
		wakeups->sees_all =
			target_is_whole_machine(target) && !is_gated && procfs_has_global_pids();
		return mode == WAKEUPS_OWN && !procfs_has_global_pids() ? explain_namespace() : 0;
	}
	if (mode == WAKEUPS_NONE ||
	    (mode == WAKEUPS_DEFAULT && (!sample_events->len || options->sampling.no_switches)))
		return 0;
	return try_open(wakeups, options, target);
}

void wakeups_release(struct wakeups *wakeups)
{
	if (!wakeups->evsel)
		return;

	evsel_free(wakeups->evsel);
	close(wakeups->trial_fd);
}
