// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "output/report/columns.h"
#include "output/report/culprit_text.h"
#include "output/report/show_text.h"
#include "output/units.h"

/* Advice is given only for a wait that is at least this part of the instance. */
#define NOTABLE_PART 10

void describe_profile(GString *text, const struct profile *profile)
{
	const GPtrArray *functions = profile->functions.all;
	const struct hot_function *first = functions->len ? g_ptr_array_index(functions, 0) : NULL;
	g_autofree char *hottest = profile_hottest(profile);

	if (first)
		g_string_append(text, first->self == profile->weight ?
					      first->function->label->text :
					      hottest);
}

const char *wait_kind_name(const struct wait *wait)
{
	if (wait->state == STATE_UNATTENDED)
		return "unattended";
	return wait->state == STATE_BLOCKED ? "blocked" : "preempted";
}

const char *waker_name(enum waker_kind kind)
{
	static const char *const names[] = {
		[WAKER_THREAD] = "thread",   [WAKER_TIMER] = "timer",	      [WAKER_DISK] = "disk",
		[WAKER_NETWORK] = "network", [WAKER_INTERRUPT] = "interrupt",
	};

	return names[kind];
}

const char *blocker_kind_name(const struct blocker *blocker)
{
	return blocker->kind == BLAME_CPU && !blocker->comm ? "runqueue" :
							      blame_kind_name(blocker->kind);
}

static void append_site(GString *text, const struct call_path *path)
{
	g_autofree char *site = path ? site_text(path, NULL) : NULL;

	if (site)
		g_string_append_printf(text, " in %s", site);
}

void describe_wait(GString *text, const struct step *step)
{
	const struct wait *wait = &step->wait.interval;

	g_string_append(text, wait->state == STATE_UNATTENDED ? "no thread worked on it" :
								wait_kind_name(wait));
	append_site(text, step->wait.site);
	if (wait->waker.kind > WAKER_THREAD)
		g_string_append_printf(text, "; woken by %s", waker_kind_text(wait->waker.kind));
	else if (step->wait.waker_comm)
		g_string_append_printf(text, "; woken by thread %s", step->wait.waker_comm->text);
	if (wait->waker.is_peer)
		g_string_append_printf(text, " (tid %u)", wait->waker.tid);
}

static void append_activity(GString *text, struct blocker *blocker)
{
	const enum slice_state state = blocker_state(blocker);
	const enum waker_kind source = blocker_source(blocker);
	struct profile profile;

	if (state == SLICE_UNKNOWN) {
		g_string_append(text, "was not recorded");
	} else if (state == SLICE_PREEMPTED) {
		g_string_append(text, "was waiting for a CPU");
	} else if (state == SLICE_IDLE) {
		g_string_append(text, blocker_site(blocker) ? "was idle outside any span," :
							      "was idle outside any span");
		append_site(text, blocker_site(blocker));
	} else if (state == SLICE_BLOCKED) {
		g_string_append(text, "was blocked");
		append_site(text, blocker_site(blocker));
		if (source)
			g_string_append_printf(text, ", waiting for %s", waker_kind_text(source));
	} else {
		profile_init(&profile, costs_compact(&blocker->costs));
		g_string_append(text, profile.functions.all->len ? "ran " : "was running");
		describe_profile(text, &profile);
		profile_release(&profile);
	}
}

void blocker_spans(struct blocker *blocker, struct culprit_span spans[SPAN_ROLE_COUNT])
{
	for (enum span_role role = 0; role < SPAN_ROLE_COUNT; role++) {
		const struct labelled_span span = blocker_span(blocker, role);

		spans[role].name = span.name;
		spans[role].label_count = label_chain_read(span.labels, spans[role].labels);
	}
}

void describe_blocker(GString *text, struct blocker *blocker, const struct instance *instance)
{
	const bool is_while = blocker->kind == BLAME_QUEUE || blocker->kind == BLAME_COINCIDENCE;
	struct culprit_span spans[SPAN_ROLE_COUNT];

	if (!blocker->comm) {
		g_string_append(text, blocker->kind == BLAME_QUOTA ?
					      "throttled by its cgroup's CPU quota" :
					      "waited for a CPU after the wake-up");
		return;
	}

	g_string_append_printf(text, "%s thread %s",
			       is_while			  ? "while" :
			       blocker->kind == BLAME_CPU ? "the CPU went to" :
							    "waited for",
			       blocker->comm->text);
	if (blocker->pid != instance->pid)
		g_string_append_printf(text, " of process %u", blocker->pid);
	if (blocker->kind == BLAME_QUEUE)
		g_string_append(text, instance->kind == SPAN_COMPLETE ? ", which reported it," :
									", which took it up,");
	g_string_append(text, is_while ? " " : ", which ");
	append_activity(text, blocker);
	blocker_spans(blocker, spans);
	append_spans(text, spans);
}

static void note_wait(struct document *document, const struct waterfall *waterfall,
		      const struct step *step)
{
	const struct trace *trace = waterfall->trace;
	const struct wait *wait = &step->wait.interval;

	pointers_for_each(const struct blocker, blocker, step->wait.blockers)
		if (blocker->kind == BLAME_COINCIDENCE)
			document_note(
				document,
				"Under a blocked wait, \"while\" is only a coincidence in time: that work ran through the wait, and stopped as it ended.");
	if (wait->state != STATE_BLOCKED || wait->waker.kind ||
	    step->end - step->start < instance_duration(waterfall->root->instance) / NOTABLE_PART)
		return;
	if (!trace->events.has_wakeups)
		document_note(
			document,
			"To see who ended each wait, record with --wakeups=own, which takes root and tracefs.");
	else if (!trace->file.header->sees_all_wakeups)
		document_note(
			document,
			"No recorded thread ended some waits. To see whether a timer, a disk, the network or another program did, record with --wakeups=all.");
}

void waits_note(struct document *document, const struct waterfall *waterfall)
{
	pointers_for_each(const struct step, step, waterfall->steps.kept[STEP_WAIT])
		note_wait(document, waterfall, step);
	if (waterfall->steal_ns)
		document_note(
			document,
			"The hypervisor took about %s of its on-CPU time (steal time, which is counted in steps of 10 ms).",
			units_time((double)waterfall->steal_ns).text);
	if (waterfall->lacks_waits)
		document_note(
			document,
			"So much happened during this instance that only a part of its waits was traced.");
}
