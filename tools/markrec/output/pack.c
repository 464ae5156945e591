// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "output/pack.h"
#include "perfdata/deferred.h"
#include "perfdata/ordered.h"
#include "perfdata/reader.h"
#include "perfdata/rewrite.h"
#include "perfdata/writer_file.h"
#include "symbols/machine.h"
#include "symbols/unwind.h"

#define PACK_LEVEL 6

/* Readers hold two rounds in memory. */
#define ROUND_SIZE (8 << 20)

struct packer {
	struct infile *file;
	struct redactor *redactor;
	struct machine *machine;
	struct decoder *decoder;
	struct ordered *ordered;
	struct writer *writer;
	GByteArray *original; /* a copy of the record, which may be changed in place */
	GByteArray *sample;
	size_t round_size;
};

static int check_event(const struct infile *file, const struct event *event, bool redacts)
{
	const uint64_t type = event->attr.sample_type;

	if (type & PERF_SAMPLE_STACK_USER && !event_copies_stack(event))
		return fail(-EINVAL, "cannot pack %s: %s has copies of stacks without registers",
			    file->name, event->name);
	if (event_copies_stack(event) && !unwinder_knows(event))
		return fail(-EINVAL,
			    "cannot pack %s: the stacks of %s lack this architecture's registers",
			    file->name, event->name);
	if (redacts && type & PERF_SAMPLE_RAW && !event->is_marker &&
	    (!event->format || g_str_has_prefix(event->name, MARKER_SYSTEM)))
		return fail(-EINVAL, "cannot redact %s: the raw data of %s has an unknown format",
			    file->name, event->name);
	return 0;
}

int pack_check(const struct infile *file, bool redacts)
{
	int err = 0;

	if (infile_is_being_written(file))
		return fail(-EBUSY, "cannot pack %s: its recording is still running", file->name);
	if (file->truncation) {
		note("cannot pack %s: it was cut short, or never finished", file->name);
		suggest("markrec repair, and then markrec pack");
		return -EINVAL;
	}
	pointers_for_each(const struct event, event, file->header->events)
		err = err ?: check_event(file, event, redacts);
	return err;
}

/* Every address that a reader may ask about. A marker's call is the instruction before its return. */
static void look_up_addresses(struct machine *machine, struct record *record)
{
	struct frames frames = {};
	struct location location;

	machine_locate(machine, record);
	while (machine_next_frame(machine, record, &frames, &location))
		continue;
	if (record->kind == RECORD_MARKER && record->marker.caller) {
		record->ip = record->marker.caller - 1;
		record->misc = PERF_RECORD_MISC_USER;
		machine_locate(machine, record);
	}
}

/* Reads the file as any reader does, so the lookups are those of the samples that readers derive. */
static int pack_symbols(struct packer *packer, GBytes **section)
{
	struct header *header = packer->file->header;
	const bool ends_early = header->ends_early;
	struct reader *reader = reader_new(packer->file);
	struct packed *packed = packed_new();
	struct record record;
	int status;

	/* Such a file is whole, and its copy keeps the flag. */
	header->ends_early = false;
	dsos_log_lookups(machine_dsos(packer->machine), packed);
	while ((status = reader_next(reader, &record)) > 0) {
		if (record.kind == RECORD_SAMPLE || record.kind == RECORD_MARKER)
			look_up_addresses(packer->machine, &record);
		else
			machine_update(packer->machine, &record);
	}
	dsos_log_lookups(machine_dsos(packer->machine), NULL);
	header->ends_early = ends_early;
	*section = status ? NULL : packed_save(packed);
	packed_free(packed);
	reader_free(reader);

	if (!status && !*section)
		return fail(-E2BIG, "cannot pack %s: its symbols are past the readers' limits",
			    packer->file->name);
	return status;
}

static void put_record(struct packer *packer, const uint8_t *bytes)
{
	struct perf_event_header head;

	memcpy(&head, bytes, sizeof(head));
	memcpy(writer_append(packer->writer, head.size), bytes, head.size);
	packer->round_size += head.size;
	if (packer->round_size >= ROUND_SIZE) {
		packer->round_size = 0;
		writer_end_round(packer->writer);
	}
}

/*
 * In code without frame pointers, the kernel takes any word of the program's memory for a return
 * address. Only the first of a user chain is from a register.
 */
static void blank_false_callers(struct packer *packer, struct record record, const uint8_t *chain,
				uint64_t count, bool in_user)
{
	uint8_t *entry = packer->original->data + (chain - packer->original->data);
	bool is_caller = false;

	record.misc = PERF_RECORD_MISC_USER;
	for (; count--; entry += sizeof(record.ip)) {
		memcpy(&record.ip, entry, sizeof(record.ip));
		if (is_caller && record.ip < PERF_CONTEXT_MAX &&
		    !machine_locate(packer->machine, &record).dso)
			memset(entry, 0, sizeof(record.ip));
		is_caller = in_user;
		in_user |= record.ip == PERF_CONTEXT_USER;
	}
}

static bool put_sample(struct packer *packer, const uint8_t *bytes, const struct record *record)
{
	const bool has_copy = event_copies_stack(record->event);
	uint64_t frames[MAX_FRAMES];
	struct rewrite rewrite = { bytes, record, .frames = frames };
	struct marker marker;

	blank_false_callers(packer, *record, record->stack, record->stack_size, false);
	if (has_copy && record->user.registers)
		rewrite.frame_count = machine_unwind(packer->machine, record, frames);
	if (packer->redactor && record->kind == RECORD_MARKER) {
		marker = record->marker;
		redact_marker(packer->redactor, &marker);
		rewrite.marker = &marker;
	}
	if (has_copy || rewrite.marker) {
		if (!sample_rewrite(&rewrite, packer->sample))
			return false;
		bytes = packer->sample->data;
	}
	put_record(packer, bytes);
	return true;
}

/* Returns false if the record is damaged. */
static bool put_sorted(struct packer *packer, const uint8_t *bytes)
{
	struct perf_event_header head;
	struct deferred_chain chain;
	struct record record;

	memcpy(&head, bytes, sizeof(head));
	bytes = g_byte_array_append(g_byte_array_set_size(packer->original, 0), bytes, head.size)
			->data;
	if (!decoder_decode(packer->decoder, bytes, &record))
		return false;
	if (record.kind == RECORD_SAMPLE || record.kind == RECORD_MARKER)
		return put_sample(packer, bytes, &record);

	if (deferred_decode(bytes, &chain))
		blank_false_callers(packer, record, chain.addresses, chain.count, true);
	machine_update(packer->machine, &record);
	put_record(packer, bytes);
	return true;
}

static int put_released(struct packer *packer)
{
	bool is_intact = true;

	for (const uint8_t *bytes; is_intact && (bytes = ordered_next(packer->ordered));)
		is_intact = put_sorted(packer, bytes);
	return is_intact ? writer_flush(packer->writer) :
			   fail(-EINVAL, "cannot pack %s: one of its records is damaged",
				packer->file->name);
}

/* Unwinding needs the mappings of the time, so the records are sorted. */
static int put_records(struct packer *packer)
{
	struct scan scan = infile_scan(packer->file);
	struct perf_event_header head;
	int err = 0;

	for (const uint8_t *record; !err && (record = scan_next(&scan, &head));) {
		if (head.type < RECORD_TOOL_FIRST) {
			ordered_add(packer->ordered, scan.block.bytes, record);
		} else if (head.type == RECORD_FINISHED_ROUND) {
			ordered_end_round(packer->ordered);
			err = put_released(packer);
		} else if (!record_describes_file(head.type)) {
			put_record(packer, record);
		}
	}
	ordered_end(packer->ordered);
	err = err ?: scan.error ?: put_released(packer);
	writer_end_round(packer->writer);
	scan_release(&scan);
	return err;
}

static void redact_features(struct packer *packer)
{
	struct features *features = &packer->file->features;
	struct header *header = packer->file->header;

	redact_header(packer->redactor, header);
	features_rewrite(features, header, FEATURE_CMDLINE);
	if (header->by_markrec)
		features_rewrite(features, header, FEATURE_VERSION);
	/* Readers take stock perf's command line without a target for one that watched all tasks. */
	else if (!header->sees_all_wakeups)
		g_clear_pointer(&features->by_bit[FEATURE_CMDLINE], g_bytes_unref);
}

/* The decoder still needs the file's own events, so the output describes copies of them. */
static int begin(struct packer *packer, struct writer_file *out)
{
	struct header header = *packer->file->header;
	g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);

	pointers_for_each(const struct event, event, header.events) {
		struct event *copy = g_memdup2(event, sizeof(*event));

		event_drop_stack_copy(copy);
		g_ptr_array_add(events, copy);
	}
	header.events = events;
	features_rewrite(&packer->file->features, &header, FEATURE_EVENT_DESC);
	return writer_file_begin(out, &header, &packer->file->features);
}

static int append(void *file, const void *records, size_t size)
{
	return writer_file_append(file, records, size);
}

static int write_file(struct packer *packer, GBytes *symbols, struct pack_output *output)
{
	static const struct writer_ops ops = { .write = append };
	struct writer_file out = { .fd = output->fd, .name = output->name };
	struct features *features = &packer->file->features;
	struct compression compression = { .level = PACK_LEVEL };
	int err;

	if (packer->redactor)
		redact_features(packer);
	g_clear_pointer(&features->by_bit[FEATURE_SYMBOLS], g_bytes_unref);
	features_set_compression(features, &compression);
	packer->writer = writer_compress(writer_new(&ops, &out, 0), &compression);
	machine_reset(packer->machine);
	err = begin(packer, &out) ?: put_records(packer);
	err = err ?: writer_finish(packer->writer, &output->size);
	g_clear_pointer(&packer->writer, writer_free);

	features_set_compression(features, &compression);
	features->by_bit[FEATURE_SYMBOLS] = g_bytes_ref(symbols);
	err = err ?: writer_file_end(&out, features);
	output->size = out.size;
	return err;
}

int pack_write(struct infile *file, struct redactor *redactor, struct pack_output *output)
{
	g_autoptr(GByteArray) original = g_byte_array_new(), sample = g_byte_array_new();
	g_autoptr(GBytes) symbols = NULL;
	struct packer packer = { file,
				 redactor,
				 machine_new(file->header),
				 decoder_new(file->header),
				 .original = original,
				 .sample = sample };
	int err;

	decoder_keep_as_written(packer.decoder);
	packer.ordered = ordered_new(packer.decoder);
	err = pack_symbols(&packer, &symbols) ?: write_file(&packer, symbols, output);
	ordered_free(packer.ordered);
	decoder_free(packer.decoder);
	machine_free(packer.machine);
	return err;
}
