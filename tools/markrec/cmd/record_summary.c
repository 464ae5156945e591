// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>

#include "array.h"
#include "cmd/cmd.h"
#include "cmd/record_summary.h"
#include "diagnostic.h"

#define GROWTH 4
#define SHELL_SAFE G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-./:=@_"

static void summarise_counts(const struct capture_totals *totals)
{
	note("markers: %" PRIu64 " written, %" PRIu64 " lost, %" PRIu64 " emitted",
	     totals->markers.written, totals->markers.lost, totals->markers_emitted);
	array_for_each(const struct tally, sampler, totals->samplers) {
		g_autofree char *time = g_strdup_printf("; it ran for %.6f s",
							(double)sampler->running_ns / NSEC_PER_SEC);

		note("%s samples: %" PRIu64 " written, %" PRIu64 " lost%s", sampler->name,
		     sampler->written, sampler->lost, totals->was_gated ? time : "");
	}
	if (totals->task_records_lost)
		note("%" PRIu64 " records of tasks, switches and mappings were lost",
		     totals->task_records_lost);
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

/* Quotes without backslashes, which printing a message would double. */
static char *shell_word(const char *text)
{
	GString *word = g_string_new(text);

	if (text[strspn(text, SHELL_SAFE)]) {
		g_string_replace(word, "'", "'\"'\"'", 0);
		g_string_append_c(g_string_prepend_c(word, '\''), '\'');
	}
	return g_string_free(word, FALSE);
}

static void summarise_file(const char *output, uint64_t size)
{
	const bool is_large = size >= 1 << 20;
	g_autofree char *quoted = shell_word(output);

	note("wrote %s (%.1f %s)", output, (double)size / (is_large ? 1 << 20 : 1 << 10),
	     is_large ? "MiB" : "KiB");
	if (!strcmp(output, DEFAULT_FILE))
		suggest("markrec report, or markrec script");
	else
		suggest("markrec report -i %s, or markrec script -i %s", quoted, quoted);
}

void record_summary(const struct capture_totals *totals, const char *output, uint64_t size)
{
	summarise_counts(totals);
	if (size)
		summarise_file(output, size);
}
