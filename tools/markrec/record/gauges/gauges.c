// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "record/gauges/gauges.h"
#include "record/gauges/quotas.h"
#include "record/gauges/steal.h"

struct gauges {
	struct marker_writer out;
	bool is_wanted;
	struct quotas *quotas; /* both may be NULL */
	struct steal *steal;
};

static void write_rise(void *context, const struct rise *rise)
{
	struct gauges *gauges = context;
	const uint32_t pid = (uint32_t)getpid();
	const struct marker_origin origin = { pid, pid, rise->cpu, clock_perf_now() };
	const struct marker marker = {
		.kind = PERFMARK_KIND_GAUGE,
		.value = rise->ns,
		.start_ns = rise->since,
		.end_ns = rise->pid,
		.text = rise->gauge,
		.text_len = strlen(rise->gauge),
	};

	if (!gauges->is_wanted)
		return;
	if (!gauges->out.written)
		writer_add_comm(gauges->out.writer, pid, pid, origin.time - 1, "markrec");
	marker_writer_add(&gauges->out, &origin, &marker);
}

struct gauges *gauges_new(const struct marker_writer *out, bool with_steal)
{
	struct gauges *gauges = g_new0(struct gauges, 1);

	gauges->out = *out;
	gauges->out.tap.see = NULL;
	gauges->out.written = 0;
	gauges->quotas = quotas_new(write_rise, gauges);
	gauges->steal = with_steal ? steal_new("/proc/stat", write_rise, gauges) : NULL;
	return gauges;
}

void gauges_free(struct gauges *gauges)
{
	if (!gauges)
		return;

	g_clear_pointer(&gauges->quotas, quotas_free);
	g_clear_pointer(&gauges->steal, steal_free);
	g_free(gauges);
}

void gauges_see_process(void *gauges, uint32_t pid, bool was_preempted)
{
	struct quotas *quotas = ((struct gauges *)gauges)->quotas;

	if (quotas)
		quotas_see_process(quotas, pid, was_preempted);
}

void gauges_limit_sleep(const struct gauges *gauges, struct poll_set *polls)
{
	if (gauges->quotas)
		poll_set_until(polls, quotas_deadline(gauges->quotas));
	if (gauges->steal)
		poll_set_until(polls, steal_deadline(gauges->steal));
}

void gauges_update(struct gauges *gauges, bool is_wanted, bool is_last)
{
	gauges->is_wanted = is_wanted;
	if (gauges->quotas)
		quotas_update(gauges->quotas, clock_perf_now(), is_last);
	if (gauges->steal)
		steal_update(gauges->steal, clock_perf_now(), is_last);
}
