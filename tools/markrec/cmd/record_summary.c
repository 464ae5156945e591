// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "base/shell_quote.h"
#include "cmd/cmd.h"
#include "cmd/record_summary.h"

#define GROWTH 4

void record_summary_counts(const struct record_totals *totals, const struct header *header,
			   bool was_filtered)
{
	const char *taken = was_filtered ? "received" : "written";
	note("markers: %" PRIu64 " %s, %" PRIu64 " lost, %" PRIu64 " emitted",
	     totals->markers.written, taken, totals->markers.lost, totals->markers_emitted);
	array_for_each(const struct event_totals, evsel, totals->sample_events) {
		g_autofree char *time = g_strdup_printf("; it ran for %.6f s",
							(double)evsel->running_ns / NSEC_PER_SEC);

		note("%s samples: %" PRIu64 " %s, %" PRIu64 " lost%s", evsel->name, evsel->written,
		     taken, evsel->lost, totals->was_gated ? time : "");
	}
	array_for_each(const struct keep_rule, kept, header->keep_rules) {
		note("%s: kept %" PRIu64 " slow instances, and %" PRIu64 " of the other %" PRIu64,
		     kept->span, kept->slow, kept->normal_kept, kept->normal);
		if (!kept->slow && !kept->normal)
			note("no span that began and ended had exactly that name");
	}
	if (totals->sideband_lost)
		note("%" PRIu64 " side-band records (tasks, switches and mappings) were lost",
		     totals->sideband_lost);
	if (totals->marker_ring_size)
		suggest("larger rings for markers: --ring-size %zuK",
			totals->marker_ring_size * GROWTH >> 10);
	if (totals->sample_ring_size)
		suggest("larger rings for samples: -m %zuK",
			totals->sample_ring_size * GROWTH >> 10);

	if (totals->throttles) {
		note("the kernel paused sampling %" PRIu64 " times, because it took too much time",
		     totals->throttles);
		suggest("a lower -F or a higher -c");
	}
}

void record_summary_file(const char *output, uint64_t size)
{
	const bool is_large = size >= 1 << 20;

	note("wrote %s (%.1f %s)", output, (double)size / (is_large ? 1 << 20 : 1 << 10),
	     is_large ? "MiB" : "KiB");
}

void record_summary_next(const char *output)
{
	g_autofree char *quoted = shell_quote_if_needed(output);

	if (!strcmp(output, DEFAULT_FILE))
		suggest("markrec report, or markrec script");
	else
		suggest("markrec report -i %s, or markrec script -i %s", quoted, quoted);
}
