// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "base/escape.h"
#include "base/shell_quote.h"
#include "cmd/cmd.h"
#include "cmd/parse.h"
#include "cmd/record_options.h"
#include "host/perf_open.h"
#include "output/script/live.h"
#include "output/units.h"
#include "record/session_loop.h"

/* How much larger the suggested rings are, after a loss. */
#define GROWTH 4

/* No total is given of a recording that may lack markers which nobody counted. */
static void print_markers(const struct record_totals *totals, const struct header *header,
			  const char *taken)
{
	g_auto(GStrv) missing = header_describe_missing(header);
	const struct event_totals *markers = &totals->markers;

	if (!missing[0])
		note("markers: %" PRIu64 " %s, %" PRIu64 " lost, %" PRIu64 " emitted%s",
		     markers->written, taken, markers->lost, totals->markers_emitted,
		     totals->knows_only_senders ? " by the processes that reached markrec" : "");
	else if (markers->lost)
		note("markers: %" PRIu64 " %s, at least %" PRIu64 " lost", markers->written, taken,
		     markers->lost);
	else
		note("markers: %" PRIu64 " %s, an unknown number lost", markers->written, taken);

	for (unsigned int i = 0; missing[i]; i++) {
		note("%s", missing[i]);
		if (i < header->missing->len &&
		    array_at(struct missing_process, header->missing, i)->remedy)
			suggest("%s", array_at(struct missing_process, header->missing, i)->remedy);
	}
}

static void print_event_counts(const char *what, const struct event_totals *event,
			       const struct record_totals *totals, const char *taken,
			       bool with_time)
{
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_printf(line, "%s: %" PRIu64 " %s", what, event->written, taken);
	if (!totals->lacks_event_losses)
		g_string_append_printf(line, ", %" PRIu64 " lost", event->lost);
	if (with_time)
		g_string_append_printf(line, "; it ran for %.6f s",
				       (double)event->running_ns / NSEC_PER_SEC);
	note("%s", line->str);
}

static void print_multiplexing(const struct header *header)
{
	bool has_any = false, has_counters = false;

	pointers_for_each(const struct event, event, header->events) {
		const bool is_counter = event_is_counter(event);

		if (event->missed_ppm && !(is_counter && has_counters))
			note("%s %s for only %s of the time",
			     is_counter ? "the events of --count" : event->name,
			     is_counter ? "were counted" : "was sampled",
			     units_share(event_counted_share(event)).text);
		has_any |= event->missed_ppm;
		has_counters |= is_counter;
	}
	if (!has_any)
		return;
	note("the kernel multiplexes events when the PMU has too few counters for them");
	perf_note_watchdog();
	suggest("fewer hardware events in -e and --count, and no other profiler at the same time");
}

/* With was_filtered, not all that was received went to a file. */
static void print_counts(const struct record_totals *totals, const struct header *header,
			 bool was_filtered)
{
	const char *taken = was_filtered ? "received" : "written";

	print_markers(totals, header, taken);
	array_for_each(const struct event_totals, event, totals->sample_events) {
		g_autofree char *what = g_strconcat(event->name, " samples", NULL);

		print_event_counts(what, event, totals, taken, totals->was_gated);
	}
	if (totals->wakeups.name)
		print_event_counts("wake-ups", &totals->wakeups, totals, taken, false);
	if (totals->lacks_event_losses)
		note("at least %" PRIu64
		     " samples and other records were lost: before Linux 6.0, the kernel gives no exact count",
		     totals->reported_lost);
	array_for_each(const struct keep_rule, rule, header->keep_rules) {
		note("%s: kept %" PRIu64 " slow instances, and %" PRIu64 " of the other %" PRIu64,
		     rule->span, rule->slow, rule->normal_kept, rule->normal);
		if (!rule->slow && !rule->normal)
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

static void print_file(const char *output, uint64_t size)
{
	const bool is_large = size >= 1 << 20;

	note("wrote %s (%.1f %s)", output, (double)size / (is_large ? 1 << 20 : 1 << 10),
	     is_large ? "MiB" : "KiB");
}

static void print_next_step(const char *output)
{
	g_autofree char *quoted = shell_quote_if_needed(output);

	if (!strcmp(output, DEFAULT_FILE))
		suggest("markrec report, or markrec script");
	else
		suggest("markrec report -i %s, or markrec script -i %s", quoted, quoted);
}

static void print_summary(const struct session_loop *loop)
{
	const char *output = loop->session.options->output;

	print_counts(&loop->session.totals, loop->session.header,
		     keep_filters(&loop->session.options->keep));
	print_multiplexing(loop->session.header);
	if (loop->file.path && !loop->rotation)
		print_file(output, loop->file_size);
	if (loop->file.path || (loop->keep && keep_snapshots(loop->keep)))
		print_next_step(output);
}

static void print_event(const struct event *event, const char *option)
{
	const struct perf_event_attr *attr = &event->attr;
	g_autofree char *name = escape_string(event->name);
	const char *rate = attr->freq ? "sample_freq" : "sample_period";

	if (!strcmp(option, "-F"))
		fprintf(stderr, "%s: %s=%llu\n", name, rate, attr->sample_period);
	else if (!strcmp(option, "-v"))
		fprintf(stderr, "%s: type: %u, config: %#llx, %s: %llu, sample_type: %#llx\n", name,
			attr->type, attr->config, rate, attr->sample_period, attr->sample_type);
	else
		fprintf(stderr, "%s\n", name);
}

static struct live *start_live(const struct session_loop *loop)
{
	const struct infile file = {
		.name = loop->session.options->output,
		.fd = loop->file.fd,
		.header = loop->session.header,
		.data.offset = writer_stored(loop->writer).offset,
	};

	return live_start(&file, STDOUT_FILENO);
}

static void advance_live(void *live, uint64_t size)
{
	if (live)
		live_advance(live, size);
}

static int record(const struct record_options *options, char **argv)
{
	struct session_hooks hooks = { messages_print, print_event, advance_live, NULL };
	struct session_loop loop;
	int err = session_loop_prepare(&loop, options, &hooks, argv), status;
	bool started;

	messages_print();
	started = !err && !session_loop_start(&loop);
	if (started && options->live)
		hooks.context = start_live(&loop);
	if (started)
		err = session_loop_run(&loop);

	messages_print();
	status = workload_finish(&loop.workload);
	if (hooks.context) {
		/* The file is safe by now, so a signal may cut short a long backlog of output. */
		pthread_sigmask(SIG_UNBLOCK, &loop.workload.handled, NULL);
		live_finish(hooks.context);
	}
	if (started && !err)
		print_summary(&loop);
	return session_loop_release(&loop) || err ? STATUS_RECORD_ERROR : status;
}

int cmd_record(int argc, char **argv)
{
	struct record_options options;
	const int err = record_options_parse(&options, argc, argv);
	int status = err == OPTIONS_DONE ? STATUS_OK : STATUS_RECORD_ERROR;

	if (!err)
		status = record(&options, argv);
	record_options_release(&options);
	return status;
}
