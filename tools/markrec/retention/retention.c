// SPDX-License-Identifier: GPL-2.0
#include "perfdata/ordered.h"
#include "retention/retention.h"
#include "retention/selection.h"

struct retention {
	struct writer *intake;
	struct decoder *decoder;
	struct order *order;
	struct selection *selection; /* these three may be NULL */
	struct flight *flight;
	struct writer *file;
	unsigned int open_rounds; /* that the file must still end, for a live reader to see all */
};

static void pass(void *context, const struct perf_event_header *record)
{
	struct retention *retention = context;

	if (retention->flight) {
		flight_keep(retention->flight, record);
	} else {
		writer_copy(retention->file, record);
		retention->open_rounds = 2;
	}
}

/* What is open at that moment is what the snapshot is for. */
static void pull_trigger(struct retention *retention, enum trigger trigger)
{
	if (retention->selection)
		selection_flush(retention->selection);
	flight_trigger(retention->flight, trigger);
}

static void release(struct retention *retention)
{
	struct record record;

	for (const uint8_t *bytes; (bytes = order_next(retention->order));) {
		const bool is_known = decoder_decode(retention->decoder, bytes, &record);
		const bool is_trigger = is_known && record.kind == RECORD_MARKER &&
					retention->flight && flight_see(retention->flight, &record);

		if (is_known && retention->selection)
			selection_take(retention->selection, &record, (const void *)bytes,
				       is_trigger);
		else
			pass(retention, (const void *)bytes);
		if (is_trigger)
			pull_trigger(retention, TRIGGER_MARKER);
	}
}

static void end_round(struct retention *retention)
{
	order_end_round(retention->order);
	release(retention);
	if (retention->open_rounds) {
		retention->open_rounds--;
		writer_end_round(retention->file);
	}
}

static void take(void *context, const void *records, size_t size)
{
	g_autoptr(GBytes) block = g_bytes_new(records, size);
	const uint8_t *bytes = g_bytes_get_data(block, NULL);
	struct retention *retention = context;

	for (size_t at = 0; at < size;) {
		const struct perf_event_header *record = (const void *)(bytes + at);

		if (record->type == RECORD_FINISHED_ROUND)
			end_round(retention);
		else
			order_add(retention->order, block, bytes + at);
		at += record->size;
	}
}

struct retention *retention_new(const struct retention_options *options, struct header *header,
				struct writer *file, const char *output)
{
	struct retention *retention = g_new0(struct retention, 1);

	retention->intake = writer_new_diverted(take, retention);
	retention->decoder = decoder_new(header);
	retention->order = order_new(retention->decoder);
	retention->file = file;
	if (options->flight.size)
		retention->flight = flight_new(&options->flight, output, header);
	if (options->keep_slow)
		retention->selection =
			selection_new(header->keep_rules, options->normal_share, pass, retention);
	return retention;
}

void retention_free(struct retention *retention)
{
	if (!retention)
		return;

	selection_free(retention->selection);
	flight_free(retention->flight);
	order_free(retention->order);
	decoder_free(retention->decoder);
	writer_free(retention->intake);
	g_free(retention);
}

struct writer *retention_intake(const struct retention *retention)
{
	return retention->intake;
}

int retention_update(struct retention *retention)
{
	if (!retention->flight)
		return writer_flush(retention->file);
	flight_advance(retention->flight);
	return 0;
}

/* Two rounds' ends let everything go. What is still on its way is late by less than a round. */
static void release_all(struct retention *retention)
{
	writer_flush(retention->intake);
	end_round(retention);
	end_round(retention);
}

void retention_trigger(struct retention *retention, enum trigger trigger)
{
	if (retention->flight) {
		release_all(retention);
		pull_trigger(retention, trigger);
	}
}

bool retention_is_busy(const struct retention *retention)
{
	return retention->flight && flight_is_busy(retention->flight);
}

int retention_finish(struct retention *retention, enum trigger last)
{
	release_all(retention);
	if (retention->selection)
		selection_finish(retention->selection);
	if (!retention->flight)
		return 0;

	if (last != TRIGGER_COUNT)
		flight_trigger(retention->flight, last);
	return flight_finish(retention->flight);
}

uint64_t retention_snapshots(const struct retention *retention)
{
	return retention->flight ? flight_snapshots(retention->flight) : 0;
}
