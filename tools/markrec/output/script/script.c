// SPDX-License-Identifier: GPL-2.0
#include "base/clock.h"
#include "output/script/script.h"
#include "output/script/tracepoint.h"
#include "symbols/machine.h"

#define SECONDS_WIDTH 6
#define COMM_WIDTH 16
#define TASK_WIDTH 14
#define WHAT_WIDTH 12

static void put_text(struct sink *sink, const char *text)
{
	sink_escaped(sink, text, strlen(text));
}

static void put_column(struct sink *sink, const char *text, size_t width)
{
	const size_t mark = sink_mark(sink);

	put_text(sink, text);
	sink_pad(sink, mark, width);
}

static void put_seconds(struct sink *sink, uint64_t ns, size_t width)
{
	sink_decimal(sink, ns / NSEC_PER_SEC, width, ' ');
	sink_string(sink, ".");
	sink_decimal(sink, ns % NSEC_PER_SEC, 9, '0');
}

static void put_origin(struct sink *sink, struct machine *machine, const struct record *record)
{
	size_t mark;

	put_seconds(sink, record->time, SECONDS_WIDTH);
	sink_string(sink, " ");
	put_column(sink, machine_comm(machine, record->pid, record->tid), COMM_WIDTH);

	mark = sink_mark(sink);
	sink_decimal(sink, record->pid, 0, ' ');
	sink_string(sink, "/");
	sink_decimal(sink, record->tid, 0, ' ');
	sink_pad(sink, mark, TASK_WIDTH);

	sink_string(sink, "[");
	if (record->cpu == CPU_UNKNOWN)
		sink_string(sink, "---");
	else
		sink_decimal(sink, record->cpu, 3, '0');
	sink_string(sink, "] ");
}

/* Extra fields follow a tab, which escaped text cannot hold. */
static void put_marker(struct sink *sink, const struct marker *marker)
{
	put_column(sink, marker_kind_name(marker->kind), WHAT_WIDTH);
	if (marker->kind == PERFMARK_KIND_GAUGE)
		sink_signed(sink, (int64_t)marker->value);
	else
		sink_decimal(sink, marker->value, 0, ' ');
	if (marker->text_len) {
		sink_string(sink, " ");
		sink_escaped(sink, marker->text, marker->text_len);
	}

	if (marker->kind == PERFMARK_KIND_SPAN) {
		sink_string(sink, "\tstart=");
		put_seconds(sink, marker->start_ns, 0);
		sink_string(sink, " end=");
		put_seconds(sink, marker->end_ns, 0);
	}
	for (const struct marker_flag_name *each = marker_flag_names; marker->flags && each->flag;
	     each++) {
		if (marker->flags & each->flag) {
			sink_string(sink, "\t");
			sink_string(sink, each->name);
		}
	}
}

static void put_counters(struct sink *sink, const struct header *header,
			 const struct marker *marker)
{
	struct perfmark_counters counters;
	unsigned int index = 0;

	memcpy(&counters, marker->counters, sizeof(counters));
	for (unsigned int i = 0; i < header->events->len && index < PERFMARK_COUNTERS_MAX; i++) {
		const struct event *event = header_event(header, i);

		if (!event_is_counter(event))
			continue;
		sink_string(sink, "\t");
		put_text(sink, event->name);
		sink_string(sink, "=");
		if (index < counters.count && attr_can_count(&event->attr))
			sink_decimal(sink, counters.values[index], 0, ' ');
		else
			sink_string(sink, "not counted");
		index++;
	}
	if (counters.missed_ns) {
		sink_string(sink, "\tmissed=");
		put_seconds(sink, counters.missed_ns, 0);
	}
}

static void put_location(struct sink *sink, struct location location)
{
	put_text(sink, location.symbol ? location.symbol->name : "[unknown]");
	sink_string(sink, "+");
	sink_hex(sink, location.offset);
	sink_string(sink, " (");
	put_text(sink, location.dso ? dso_name(location.dso) : "[unknown]");
	sink_string(sink, ")");
}

static void put_inlined(struct sink *sink, const struct source_frame *frame)
{
	for (; frame && frame->caller; frame = frame->caller) {
		sink_string(sink, "\t");
		put_text(sink, frame->function->name);
		sink_string(sink, " (inlined)");
		sink_end_line(sink);
	}
}

static void put_stack(struct sink *sink, struct machine *machine, const struct record *record,
		      bool shows_inlined)
{
	struct frames frames = {};
	struct location location;

	while (machine_next_frame(machine, record, &frames, &location)) {
		if (shows_inlined)
			put_inlined(sink, frames_source(&frames, location));
		sink_string(sink, "\t");
		put_location(sink, location);
		sink_end_line(sink);
	}
}

static void put_record(struct sink *sink, const struct header *header, struct machine *machine,
		       struct tracepoint_printer *printer, const struct record *record)
{
	put_origin(sink, machine, record);
	if (record->kind == RECORD_MARKER) {
		put_marker(sink, &record->marker);
		if (record->marker.counters)
			put_counters(sink, header, &record->marker);
	} else if (record->kind == RECORD_SAMPLE) {
		put_column(sink, record->event->name, WHAT_WIDTH);
		put_location(sink, machine_locate(machine, record));
		if (record->event->format && record->raw_size) {
			sink_string(sink, "\t");
			put_text(sink, tracepoint_print(printer, record));
		}
	} else {
		put_column(sink, "lost", WHAT_WIDTH);
		sink_decimal(sink, record->lost.count, 0, ' ');
		sink_string(sink, record->lost.markers ? " markers" : " records");
	}
	sink_end_line(sink);
}

/* A wake-up has its kernel frames even without -g, when each record is one line. */
static bool shows_stack(const struct record *record)
{
	return record->kind != RECORD_LOST &&
	       record->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
}

int script_print(struct reader *reader, const struct header *header, struct record_filter *filter,
		 bool shows_inlined, struct sink *sink)
{
	struct machine *machine = machine_new(header);
	struct tracepoint_printer *printer = tracepoint_printer_new();
	struct record record;
	int status = 0;

	while (!sink->error && (status = reader_next(reader, &record)) > 0) {
		const bool is_wanted = !filter || record_filter_admits(filter, &record);

		if (record.kind != RECORD_MARKER && record.kind != RECORD_SAMPLE &&
		    record.kind != RECORD_LOST) {
			machine_update(machine, &record);
		} else if (is_wanted && !record_is_system_gauge(&record)) {
			put_record(sink, header, machine, printer, &record);
			if (shows_stack(&record))
				put_stack(sink, machine, &record, shows_inlined);
		}
	}
	sink_flush(sink);
	tracepoint_printer_free(printer);
	machine_free(machine);
	return MIN(status, 0);
}
