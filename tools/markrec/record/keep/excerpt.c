// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "record/keep/batch.h"
#include "record/keep/excerpt.h"

/* Without a bound, a program that leaks a begin in every request would have all of them written. */
#define MAX_REPEATED 32

/* Of the labels that a span has had so far, this many bytes are remembered for its repeat. */
#define MAX_LABEL_BYTES 8192

/* In a span's `labels`, where its text follows it. */
struct saved_label {
	uint64_t value;
	uint16_t kind;
	uint16_t flags;
	uint32_t text_len;
};

/* The record that is being written or skipped. */
struct position {
	struct excerpt *excerpt;
	const struct backlog_entry *entry;
	const struct sample_head *sample; /* NULL unless it is a marker */
	uint32_t resumed_from; /* for a context marker that is repeated, or 0 */
};

/* The writer is flushed after each record. */
static int pass_one(void *data, const void *record, size_t size G_GNUC_UNUSED)
{
	const struct excerpt *excerpt = data;

	excerpt->pass(excerpt->context, record);
	return 0;
}

void excerpt_init(struct excerpt *excerpt, struct header *header, record_fn pass, void *context)
{
	static const struct writer_ops ops = { .write = pass_one };

	*excerpt = (struct excerpt){
		pass, context, { writer_new(&ops, excerpt, 0), .header = header }, g_ptr_array_new()
	};
	pointers_for_each(const struct event, event, header->events) {
		if (event->is_marker) {
			excerpt->repeated.has_stack =
				event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
			excerpt->repeated.has_counters = event->layout.counters_offset;
		}
	}
}

void excerpt_release(struct excerpt *excerpt)
{
	writer_free(excerpt->repeated.writer);
	g_ptr_array_unref(excerpt->unwritten);
}

void file_thread_unref(struct file_thread *thread)
{
	if (thread && !--thread->references) {
		seen_span_unref(thread->context);
		seen_span_unref(thread->previous);
		seen_span_unref(thread->job);
		g_free(thread);
	}
}

static uint32_t next_seq(const struct backlog_entry *entry)
{
	return entry->is_numbered ? entry->thread->seq_offset + ++entry->thread->markers : 0;
}

static void repeat_marker(const struct position *at, struct marker marker)
{
	const struct file_thread *thread = at->entry->thread;
	const struct marker_origin origin = { thread->pid, thread->tid, at->entry->cpu,
					      at->sample ? at->sample->time : at->entry->time };

	marker.flags |= MARKER_FLAG_PARTIAL;
	marker.seq = next_seq(at->entry);
	if (at->sample)
		marker.counters = (const uint8_t *)at->sample +
				  marker_raw_offset(at->sample, at->excerpt->repeated.has_stack) +
				  offsetof(struct perfmark_record, data);
	marker_writer_add(&at->excerpt->repeated, &origin, &marker);
	writer_flush(at->excerpt->repeated.writer);
}

static void repeat(const struct position *at, enum perfmark_kind kind, uint64_t value,
		   const struct seen_span *span)
{
	const bool has_name = kind != PERFMARK_KIND_CONTEXT;
	const uint64_t serial = has_name ? span->pair_serial : 0;
	const struct marker marker = {
		.kind = kind,
		.flags = serial ? MARKER_FLAG_PAIRED : 0,
		.value = value,
		.start_ns = span ? span->start : 0,
		.end_ns = has_name ? serial : at->resumed_from,
		.text = has_name ? span->name->text : "",
		.text_len = has_name ? span->name->len : 0,
	};

	repeat_marker(at, marker);
}

/* The span must be the thread's innermost in the file. */
static void repeat_labels(const struct position *at, struct seen_span *span)
{
	g_autoptr(GByteArray) labels = g_steal_pointer(&span->labels);
	struct saved_label label;

	for (size_t offset = 0; labels && offset < labels->len; offset += label.text_len) {
		memcpy(&label, labels->data + offset, sizeof(label));
		offset += sizeof(label);
		repeat_marker(at, (struct marker){ label.kind, label.flags, .value = label.value,
						   .text = (const char *)labels->data + offset,
						   .text_len = label.text_len });
	}
}

static void save_label(struct seen_span *span, const uint8_t *raw, size_t size)
{
	struct saved_label label;
	struct marker marker;

	if (!marker_decode(&marker_record_layout, raw, size, &marker) ||
	    marker_labels_async(&marker))
		return;
	label = (struct saved_label){ marker.value, (uint16_t)marker.kind, marker.flags,
				      (uint32_t)marker.text_len };
	if (!span->labels)
		span->labels = g_byte_array_sized_new((guint)sizeof(label) + label.text_len);
	if (span->labels->len + sizeof(label) + label.text_len > MAX_LABEL_BYTES)
		return;
	g_byte_array_append(span->labels, (const uint8_t *)&label, sizeof(label));
	g_byte_array_append(span->labels, (const uint8_t *)marker.text, label.text_len);
}

/* An idle thread may still hold what its last span took, so a reader wants to know that span. */
static void note_previous(const struct backlog_entry *entry)
{
	struct seen_span *closed = entry->spans[ROLE_CLOSED];

	if (!closed || closed->is_async || closed->outer)
		return;
	seen_span_unref(entry->thread->previous);
	entry->thread->previous =
		closed->is_written || closed->context_id ? NULL : seen_span_ref(closed);
}

static bool is_closed(const struct position *at, const struct seen_span *span)
{
	return span->closed_at < at->entry->serial;
}

/* Appends the span and those around it that the file lacks. Returns how many were there before. */
static unsigned int find_unwritten(const struct position *at, struct seen_span *span)
{
	const unsigned int before = at->excerpt->unwritten->len;

	for (int i = 0; span && !span->is_written && i < MAX_REPEATED; span = span->outer, i++) {
		span->is_written = true;
		g_ptr_array_add(at->excerpt->unwritten, span);
	}
	return before;
}

static struct seen_span *next_unwritten(const struct position *at, unsigned int before)
{
	GPtrArray *spans = at->excerpt->unwritten;

	return spans->len > before ? g_ptr_array_steal_index(spans, spans->len - 1) : NULL;
}

static void repeat_async(const struct position *at, struct seen_span *span)
{
	for (const unsigned int before = find_unwritten(at, span);
	     (span = next_unwritten(at, before));)
		repeat(at, PERFMARK_KIND_ASYNC_BEGIN, span->value, span);
}

static void note_context(struct file_thread *thread, uint64_t id, struct seen_span *span)
{
	seen_span_ref(span);
	seen_span_unref(thread->context);
	thread->context = span;
	thread->context_id = id;
}

/* A reader takes the thread's context away at a gap. */
static void skip_numbers(struct file_thread *thread, uint32_t seq_offset)
{
	if (seq_offset > thread->seq_offset)
		note_context(thread, 0, NULL);
	thread->seq_offset = seq_offset;
}

static void repeat_context(const struct position *at, uint64_t id, struct seen_span *span)
{
	struct file_thread *thread = at->entry->thread;
	const struct seen_span *in_file = thread->context;

	while (in_file && is_closed(at, in_file))
		in_file = in_file->outer;
	if (in_file == span && thread->context_id == id)
		return;
	repeat_async(at, span);
	repeat(at, PERFMARK_KIND_CONTEXT, id, span);
	note_context(thread, id, span);
}

static void repeat_sync(const struct position *at, struct seen_span *top)
{
	struct file_thread *thread = at->entry->thread;
	struct seen_span *span;

	if (top && top->is_written && !is_closed(at, top))
		repeat_labels(at, top);
	for (const unsigned int before = find_unwritten(at, top);
	     (span = next_unwritten(at, before));) {
		/* The id of a context that has ended may be in use again. */
		struct seen_span *context =
			span->context && !is_closed(at, span->context) ? span->context : NULL;

		/* A reader must see any later loss after this begin, since the end may be in it. */
		skip_numbers(thread, MAX(thread->seq_offset, span->seq_offset));
		repeat_context(at, span->context_id, context);
		span->file_tid = thread->tid;
		repeat(at, PERFMARK_KIND_BEGIN, span->value, span);
		repeat_labels(at, span);
		if (is_closed(at, span))
			repeat(at, PERFMARK_KIND_END, 0, span);
	}
}

/* Returns the span beneath the fiber that the marker suspends. */
static struct seen_span *end_fiber(const struct position *at)
{
	struct seen_span *span = at->entry->spans[ROLE_TOP], *host = NULL;

	for (; span; span = seen_span_next_in_fiber(span)) {
		if (span->is_written && !is_closed(at, span))
			repeat(at, PERFMARK_KIND_END, 0, span);
		span->is_written = false;
		host = span->outer;
	}
	return host;
}

/* Returns whether the file has the fiber that the marker resumes. */
static bool inherit_file_state(const struct backlog_entry *entry)
{
	bool is_written = false;

	for (struct seen_span *span = entry->spans[ROLE_RESUMED]; span;
	     span = seen_span_next_in_fiber(span)) {
		span->is_written = span->earlier->is_written;
		span->file_tid = span->earlier->file_tid;
		span->labels = g_steal_pointer(&span->earlier->labels);
		is_written |= span->is_written;
		seen_span_unref(g_steal_pointer(&span->earlier));
	}
	return is_written;
}

/* Whether a reader would find the span that the marker closes: see match() in the matcher. */
static bool is_found_in_file(const struct backlog_entry *entry)
{
	const struct seen_span *closed = entry->spans[ROLE_CLOSED];

	return closed->is_written &&
	       (!entry->ends_away || closed->file_tid == entry->thread->tid ||
		closed->context_id == entry->context_id || entry->ends_last_left);
}

static void repeat_state(const struct position *at, uint64_t now)
{
	const struct backlog_entry *entry = at->entry;
	struct seen_span *opened = entry->spans[ROLE_OPENED], *top = entry->spans[ROLE_TOP];
	const bool is_async_begin = entry->kind == PERFMARK_KIND_ASYNC_BEGIN && opened;

	if (entry->suspends && seen_span_decision(top, entry->serial, now) == DECISION_DROP)
		top = end_fiber(at);
	repeat_sync(at, top);
	skip_numbers(entry->thread, entry->seq_offset);
	if (entry->kind == PERFMARK_KIND_CONTEXT) {
		repeat_async(at, opened);
		note_context(entry->thread, entry->context_id, opened);
		return;
	}
	if (opened && opened->is_async)
		repeat_async(at, is_async_begin ? opened->outer : opened);
	if (entry->kind == PERFMARK_KIND_ASYNC_END)
		repeat_async(at, entry->spans[ROLE_CLOSED]);
	repeat_context(at, entry->context_id, entry->spans[ROLE_CONTEXT]);
	if (opened) {
		opened->is_written = true;
		opened->file_tid = entry->thread->tid;
	}
	if (is_async_begin && opened->value && opened->value == entry->context_id)
		note_context(entry->thread, opened->value, opened);
}

/* Returns false if the marker must be left out. */
static bool prepare_marker(const struct position *at, uint8_t *raw, uint64_t now)
{
	const struct backlog_entry *entry = at->entry;
	const size_t size = offsetof(struct perfmark_record, end_ns) + sizeof(uint64_t);
	struct perfmark_record fields;
	bool has_fiber;

	repeat_state(at, now);
	has_fiber = inherit_file_state(entry);
	note_previous(entry);
	if (entry->ends_away && !is_found_in_file(entry)) {
		/* The marker may have been kept for its counters, or for the gap before it. */
		repeat(at, PERFMARK_KIND_CONTEXT, entry->context_id, entry->spans[ROLE_CONTEXT]);
		return false;
	}

	memcpy(&fields, raw, size);
	fields.seq = entry->is_numbered ? next_seq(entry) : fields.seq;
	if (entry->kind == PERFMARK_KIND_CONTEXT)
		fields.end_ns = has_fiber ? entry->resumed_from : 0;
	if (entry->is_stray ||
	    (entry->ends_closed &&
	     seen_span_decision(entry->spans[ROLE_CLOSED], entry->serial, now) != DECISION_KEEP))
		fields.flags |= MARKER_FLAG_PARTIAL;
	memcpy(raw, &fields, size);
	return true;
}

void excerpt_write(struct excerpt *excerpt, const struct backlog_entry *entry,
		   struct perf_event_header *record, uint64_t now)
{
	const struct position at = { excerpt, entry, .sample = (void *)record };

	if (entry->content != CONTENT_MARKER ||
	    prepare_marker(&at, (uint8_t *)record + entry->raw_at, now))
		excerpt->pass(excerpt->context, record);
	/* From this moment the fiber takes from the self time of the span beneath it. */
	if (entry->spans[ROLE_RESUMED]) {
		const bool sets_context = entry->kind == PERFMARK_KIND_CONTEXT;

		repeat_sync(&at, entry->spans[ROLE_RESUMED]);
		repeat_context(&at, entry->context_id,
			       entry->spans[sets_context ? ROLE_OPENED : ROLE_CONTEXT]);
	}
}

void excerpt_write_batch(struct excerpt *excerpt, const struct backlog_entry *entry, void *records,
			 bool is_kept)
{
	const size_t fields_size = offsetof(struct perfmark_record, value);
	union expanded_marker room;
	const struct position at = {
		excerpt, entry, .sample = marker_writer_expand(&excerpt->repeated, records, &room)
	};
	uint8_t *const end = (uint8_t *)records + entry->size;
	struct perfmark_record fields;

	repeat_sync(&at, entry->spans[ROLE_TOP]);
	skip_numbers(entry->thread, entry->seq_offset);
	repeat_context(&at, entry->context_id, entry->spans[ROLE_CONTEXT]);

	for (uint8_t *next = records; next < end;) {
		const struct sample_head *sample =
			marker_writer_expand(&excerpt->repeated, (const void *)next, &room);
		uint8_t *raw =
			(uint8_t *)sample + marker_raw_offset(sample, excerpt->repeated.has_stack);

		next += ((const struct perf_event_header *)next)->size;
		memcpy(&fields, raw, fields_size);
		if (!is_kept &&
		    (fields.kind == PERFMARK_KIND_MARK || fields.kind == PERFMARK_KIND_GAUGE))
			continue;
		if (!is_kept && fields.kind == PERFMARK_KIND_END)
			fields.flags |= MARKER_FLAG_PARTIAL;
		fields.seq = next_seq(entry);
		memcpy(raw, &fields, fields_size);
		excerpt->pass(excerpt->context, &sample->header);
		/* No repeat may come between the batch's markers, which are written ahead of time. */
		seen_span_unref(g_steal_pointer(&entry->thread->previous));
	}
}

void excerpt_write_position(struct excerpt *excerpt, const struct backlog_entry *entry)
{
	const struct position at = { excerpt, entry, .sample = NULL };
	struct seen_span *context = entry->spans[ROLE_CONTEXT];

	if (!entry->thread)
		return;
	if (entry->spans[ROLE_TOP] || entry->spans[ROLE_CONTEXT])
		repeat_sync(&at, entry->spans[ROLE_TOP]);
	else
		repeat_sync(&at, entry->thread->previous);
	skip_numbers(entry->thread, MAX(entry->thread->seq_offset, entry->seq_offset));
	/* The entry of a sleeping thread is old, and another thread may have ended its context. */
	while (context && is_closed(&at, context))
		context = context->outer;
	repeat_context(&at, entry->context_id, context);
}

static void skip_resume(struct position *at, struct seen_span *host)
{
	const struct backlog_entry *entry = at->entry;
	struct seen_span *context = entry->spans[ROLE_OPENED];

	repeat_sync(at, host);
	repeat_async(at, context);
	at->resumed_from = entry->resumed_from;
	repeat(at, PERFMARK_KIND_CONTEXT, entry->context_id, context);
	note_context(entry->thread, entry->context_id, context);
}

static void skip_close(const struct position *at, const struct seen_span *closed)
{
	note_previous(at->entry);
	if (!is_found_in_file(at->entry))
		return;
	if (at->entry->ends_away)
		repeat_context(at, at->entry->context_id, at->entry->spans[ROLE_CONTEXT]);
	repeat(at, closed->is_async ? PERFMARK_KIND_ASYNC_END : PERFMARK_KIND_END,
	       closed->is_async ? closed->value : 0, closed);
}

bool excerpt_skip(struct excerpt *excerpt, const struct backlog_entry *entry,
		  const struct perf_event_header *record)
{
	struct position at = { excerpt, entry, .sample = (const void *)record };
	const uint64_t before = excerpt->repeated.written;
	struct seen_span *top = entry->suspends ? end_fiber(&at) : entry->spans[ROLE_TOP];

	if ((entry->kind == PERFMARK_KIND_LABEL || entry->kind == PERFMARK_KIND_LABEL_U64) && top)
		save_label(top, (const uint8_t *)record + entry->raw_at,
			   record->size - entry->raw_at);
	else if (entry->spans[ROLE_CLOSED])
		skip_close(&at, entry->spans[ROLE_CLOSED]);
	if (inherit_file_state(entry))
		skip_resume(&at, top);
	return excerpt->repeated.written != before;
}
