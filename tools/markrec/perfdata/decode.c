// SPDX-License-Identifier: GPL-2.0
/* The layouts are those that linux/perf_event.h gives with enum perf_event_type. */
#include "base/array.h"
#include "base/cursor.h"
#include "base/hash.h"
#include "perfdata/decode.h"

#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* In a tracepoint's common_flags: the kernel's enum trace_flag_type. */
#define TRACE_FLAG_HARDIRQ 0x08
#define TRACE_FLAG_SOFTIRQ 0x10
#define TRACE_FLAG_NMI 0x40

/* PERF_SAMPLE_BRANCH_COUNTERS, from Linux 6.8. */
#define BRANCH_COUNTERS (1 << 19)

struct decoder {
	const struct header *header;
	GHashTable *events; /* id -> struct event */
	/* Where the id lies, in bytes from a sample's start and from another record's end; or 0. */
	size_t sample_id_at;
	size_t trailer_id_at;
	size_t sample_time_at; /* if it is the same for every event; or 0 */
	/* For markers with PERFMARK_FLAG_PARENT. */
	GHashTable *parents; /* a live process's pid -> the struct task_id that forked it */
	GHashTable *marked_parents; /* the tids to which such markers have been attributed */
	GArray *lbr_stack; /* uint64_t: the last sample's call chain, if its callers were in the LBR */
	bool keeps_as_written;
	uint64_t last_id;
	const struct event *last_event;
};

/* The size of those of the fields that are present, at 8 bytes each. */
static size_t fields_size(uint64_t present, uint64_t fields)
{
	size_t size = 0;

	for (uint64_t left = present & fields; left; left &= left - 1)
		size += sizeof(uint64_t);
	return size;
}

/* perf gives all the events of a file their id in the same place. */
static void locate_ids(struct decoder *decoder, const struct perf_event_attr *attr)
{
	const uint64_t type = attr->sample_type;
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;

	if (type & PERF_SAMPLE_IDENTIFIER) {
		decoder->sample_id_at = sizeof(struct perf_event_header);
		decoder->trailer_id_at = sizeof(uint64_t);
	} else if (type & PERF_SAMPLE_ID) {
		decoder->sample_id_at =
			sizeof(struct perf_event_header) + fields_size(type, before);
		decoder->trailer_id_at =
			fields_size(type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
	}
	if (!attr->sample_id_all)
		decoder->trailer_id_at = 0;
}

static size_t sample_time_offset(uint64_t type)
{
	const uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;

	return type & PERF_SAMPLE_TIME ?
		       sizeof(struct perf_event_header) + fields_size(type, before) :
		       0;
}

struct decoder *decoder_new(const struct header *header)
{
	struct decoder *decoder = g_new0(struct decoder, 1);

	decoder->header = header;
	decoder->events = g_hash_table_new(hash_u64, g_int64_equal);
	decoder->parents = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	decoder->marked_parents = g_hash_table_new(NULL, NULL);
	decoder->lbr_stack = array_of(uint64_t);
	decoder->last_event = header_event(header, 0);
	locate_ids(decoder, &decoder->last_event->attr);
	decoder->sample_time_at = sample_time_offset(decoder->last_event->attr.sample_type);
	pointers_for_each(struct event, event, header->events) {
		array_for_each(uint64_t, id, event->ids)
			g_hash_table_insert(decoder->events, id, event);
		if (sample_time_offset(event->attr.sample_type) != decoder->sample_time_at)
			decoder->sample_time_at = 0;
	}
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;

	g_hash_table_unref(decoder->events);
	g_hash_table_unref(decoder->parents);
	g_hash_table_unref(decoder->marked_parents);
	g_array_unref(decoder->lbr_stack);
	g_free(decoder);
}

void decoder_keep_as_written(struct decoder *decoder)
{
	decoder->keeps_as_written = true;
}

/* Synthesized records have id 0, and the first event's layout. */
static const struct event *event_by_id(struct decoder *decoder, uint64_t id)
{
	if (id != decoder->last_id) {
		decoder->last_id = id;
		decoder->last_event = id ? g_hash_table_lookup(decoder->events, &id) :
					   header_event(decoder->header, 0);
	}
	return decoder->last_event;
}

const struct event *decoder_event(struct decoder *decoder, uint64_t id)
{
	return id ? event_by_id(decoder, id) : NULL;
}

/* Reads a uint64_t at an offset that may have wrapped around. A record has at least 8 bytes. */
static inline uint64_t word_at(const uint8_t *bytes, size_t size, size_t offset)
{
	uint64_t word = 0;

	if (offset <= size - sizeof(word))
		memcpy(&word, bytes + offset, sizeof(word));
	return word;
}

static inline const struct event *event_of(struct decoder *decoder, const uint8_t *bytes,
					   const struct perf_event_header *head)
{
	uint64_t id = 0;

	if (head->type == PERF_RECORD_SAMPLE && decoder->sample_id_at)
		id = word_at(bytes, head->size, decoder->sample_id_at);
	else if (head->type != PERF_RECORD_SAMPLE && decoder->trailer_id_at)
		id = word_at(bytes, head->size, head->size - decoder->trailer_id_at);
	return event_by_id(decoder, id);
}

uint64_t decoder_time(struct decoder *decoder, const uint8_t *bytes)
{
	struct perf_event_header head;
	const struct event *event;
	uint64_t type;

	memcpy(&head, bytes, sizeof(head));
	if (head.type == PERF_RECORD_SAMPLE && decoder->sample_time_at)
		return word_at(bytes, head.size, decoder->sample_time_at);

	event = event_of(decoder, bytes, &head);
	type = event ? event->attr.sample_type : 0;
	if (!(type & PERF_SAMPLE_TIME))
		return 0;
	if (head.type == PERF_RECORD_SAMPLE)
		return word_at(bytes, head.size, sample_time_offset(type));
	if (!event->attr.sample_id_all)
		return 0;
	return word_at(bytes, head.size,
		       head.size - fields_size(type, TRAILER_FIELDS & ~PERF_SAMPLE_TID));
}

static void take_pid_tid(struct cursor *in, struct record *record)
{
	record->pid = cursor_u32(in);
	record->tid = cursor_u32(in);
}

/* The fields that samples and trailers share, in their shared order. */
static inline __attribute__((always_inline)) void take_sample_id(struct cursor *in, uint64_t type,
								 struct record *record)
{
	if (type & PERF_SAMPLE_TID)
		take_pid_tid(in, record);
	if (type & PERF_SAMPLE_TIME)
		record->time = cursor_u64(in);
	cursor_take(in,
		    fields_size(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	if (type & PERF_SAMPLE_CPU) {
		record->cpu = cursor_u32(in);
		cursor_u32(in);
	}
}

/* The times come before a group's counts, but between a single count and its id. */
static void take_counts(struct cursor *in, uint64_t format, struct record *record)
{
	const bool is_group = format & PERF_FORMAT_GROUP;
	const size_t times = fields_size(format, PERF_FORMAT_TOTAL_TIME_ENABLED |
							 PERF_FORMAT_TOTAL_TIME_RUNNING);

	record->counts.size = is_group ? cursor_u64(in) : 1;
	record->counts.id_at = (uint16_t)(sizeof(uint64_t) + (is_group ? 0 : times));
	record->counts.step = (uint16_t)(record->counts.id_at +
					 fields_size(format, PERF_FORMAT_ID | PERF_FORMAT_LOST));
	cursor_take(in, is_group ? times : 0);
	record->counts.first = cursor_take_array(in, record->counts.size, record->counts.step);
}

/*
 * With --call-graph lbr, the branches are the calls that have not returned, innermost first. They
 * replace the callers in the chain's user part, which the kernel guessed from the frame pointer.
 */
static void take_lbr_stack(GArray *chain, const uint8_t *branches, uint64_t count,
			   struct record *record)
{
	uint64_t entry = 0, kept = 0;

	while (kept < record->stack_size && entry != PERF_CONTEXT_USER)
		memcpy(&entry, record->stack + kept++ * sizeof(entry), sizeof(entry));
	if (entry != PERF_CONTEXT_USER)
		return;

	g_array_set_size(chain, 0);
	g_array_append_vals(chain, record->stack, (guint)MIN(kept + 1, record->stack_size));
	if (kept == record->stack_size && count)
		g_array_append_vals(chain, branches + offsetof(struct perf_branch_entry, to), 1);
	for (uint64_t i = 0; i < count; i++, branches += sizeof(struct perf_branch_entry))
		g_array_append_vals(chain, branches + offsetof(struct perf_branch_entry, from), 1);
	record->stack = (const uint8_t *)chain->data;
	record->stack_size = chain->len;
}

static G_GNUC_NO_INLINE void take_branches(struct decoder *decoder, struct cursor *in,
					   struct record *record)
{
	const uint64_t type = record->event->attr.branch_sample_type;
	const uint64_t count = cursor_u64(in);
	const uint8_t *branches;

	if (type & PERF_SAMPLE_BRANCH_HW_INDEX)
		cursor_u64(in);
	branches = cursor_take_array(in, count, sizeof(struct perf_branch_entry));
	if (type & BRANCH_COUNTERS)
		cursor_take_array(in, count, sizeof(uint64_t));
	if (type & PERF_SAMPLE_BRANCH_CALL_STACK && !in->overrun && !decoder->keeps_as_written)
		take_lbr_stack(decoder->lbr_stack, branches, count, record);
}

static void take_user_state(struct cursor *in, struct record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;
	uint64_t abi, room;

	record->user.start = in->at;
	abi = cursor_u64(in);
	record->user.is_64_bit = abi == PERF_SAMPLE_REGS_ABI_64;
	record->user.is_unwound = false;
	if (abi != PERF_SAMPLE_REGS_ABI_NONE)
		record->user.registers =
			cursor_take(in, fields_size(attr->sample_regs_user, UINT64_MAX));
	room = cursor_u64(in);
	record->user.stack = cursor_take(in, room);
	record->user.stack_size = room ? cursor_u64(in) : 0;
	record->user.stack_size = MIN(record->user.stack_size, room);
	record->user.end = in->at;
}

/* Readers treat unwound frames otherwise than a chain of frame pointers, so they stay apart. */
static G_GNUC_NO_INLINE void split_unwound_frames(struct record *record)
{
	for (uint64_t index = record->stack ? record->stack_size : 0; index-- > 0;) {
		const uint8_t *at = record->stack + index * sizeof(uint64_t);
		uint64_t entry;

		memcpy(&entry, at, sizeof(entry));
		if (entry != PERF_CONTEXT_USER)
			continue;
		record->user.registers = at;
		record->user.is_unwound = true;
		record->user.stack = at + sizeof(entry);
		record->user.stack_size = (record->stack_size - index - 1) * sizeof(entry);
		record->stack_size = index;
		return;
	}
}

static G_GNUC_NO_INLINE void unpack_stack(struct record *record)
{
	struct packed_stack tail;
	uint32_t left;

	if (!record->raw || record->raw_size < sizeof(tail))
		return;
	left = record->raw_size - (uint32_t)sizeof(tail);
	memcpy(&tail, record->raw + left, sizeof(tail));
	if (tail.magic != PACKED_STACK_MAGIC || tail.entries > left / sizeof(uint64_t))
		return;

	record->raw_size = left - tail.entries * (uint32_t)sizeof(uint64_t);
	record->stack_size = tail.entries;
	record->stack = record->raw + record->raw_size;
}

static bool decode_sample(struct decoder *decoder, struct cursor *in, struct record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;
	const uint64_t type = attr->sample_type;

	record->kind = RECORD_SAMPLE;
	if (type & PERF_SAMPLE_IDENTIFIER)
		cursor_u64(in);
	record->ip = type & PERF_SAMPLE_IP ? cursor_u64(in) : 0;
	take_sample_id(in, type, record);
	record->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(in) : attr->sample_period;
	if (type & PERF_SAMPLE_READ)
		take_counts(in, attr->read_format, record);
	record->stack_size = type & PERF_SAMPLE_CALLCHAIN ? cursor_u64(in) : 0;
	record->stack = cursor_take_array(in, record->stack_size, sizeof(uint64_t));
	record->raw_size = type & PERF_SAMPLE_RAW ? cursor_u32(in) : 0;
	record->raw = cursor_take(in, record->raw_size);
	record->user.registers = NULL;
	if (type & PERF_SAMPLE_BRANCH_STACK)
		take_branches(decoder, in, record);
	if (event_copies_stack(record->event))
		take_user_state(in, record);
	else if (record->event->is_unwound)
		split_unwound_frames(record);
	if (!record->event->is_marker || !(type & PERF_SAMPLE_RAW)) {
		if (record->event->is_wakeup && !(type & PERF_SAMPLE_CALLCHAIN))
			unpack_stack(record);
		return true;
	}

	record->kind = RECORD_MARKER;
	return record->raw && marker_decode(&record->event->layout, record->raw, record->raw_size,
					    &record->marker);
}

bool wakeup_decode(const struct event *event, const uint8_t *raw, size_t size, uint32_t tid,
		   struct wakeup *wakeup)
{
	const size_t tid_at = event->wakeup_layout.tid_at, flags_at = event->wakeup_layout.flags_at;
	const size_t waker_at = event->wakeup_layout.waker_at;

	if (MAX(tid_at, waker_at) + sizeof(tid) > size || flags_at >= size)
		return false;
	/* The sample of a task that has been reaped has -1. */
	if (tid != UINT32_MAX && memcmp(raw + waker_at, &tid, sizeof(tid)) != 0)
		return false;

	memcpy(&wakeup->tid, raw + tid_at, sizeof(wakeup->tid));
	wakeup->in_hardirq = raw[flags_at] & (TRACE_FLAG_HARDIRQ | TRACE_FLAG_NMI);
	wakeup->in_softirq = raw[flags_at] & TRACE_FLAG_SOFTIRQ;
	return true;
}

/* Decodes and removes the sample_id trailer of a record that is not a sample. */
static bool decode_trailer(struct cursor *in, struct record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;
	const uint64_t type = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
	const size_t size = fields_size(type, TRAILER_FIELDS);
	struct cursor trailer;

	if (size > cursor_left(in))
		return false;

	in->end -= size;
	trailer = cursor_over(in->end, size);
	take_sample_id(&trailer, type, record);
	return true;
}

static void decode_mmap(struct cursor *in, bool extended, struct record *record)
{
	struct record_mmap *mmap = &record->mmap;
	struct mmap2_extra extra = {};

	record->kind = RECORD_MMAP;
	mmap->bytes = in->at - sizeof(struct perf_event_header);
	take_pid_tid(in, record);
	mmap->start = cursor_u64(in);
	mmap->size = cursor_u64(in);
	mmap->offset = cursor_u64(in);
	mmap->build_id = (struct build_id){};
	if (extended)
		cursor_copy(in, &extra, sizeof(extra));
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		mmap->build_id.size = MIN(extra.build_id_size, BUILD_ID_MAX);
		memcpy(mmap->build_id.bytes, extra.build_id, mmap->build_id.size);
		extra = (struct mmap2_extra){};
	}
	mmap->major = extra.major;
	mmap->minor = extra.minor;
	mmap->inode = extra.inode;
	mmap->path = cursor_string(in);
}

static void decode_task(struct decoder *decoder, struct cursor *in, bool is_fork,
			struct record *record)
{
	void *tid;

	record->kind = is_fork ? RECORD_FORK : RECORD_EXIT;
	record->pid = cursor_u32(in);
	record->parent.pid = cursor_u32(in);
	record->tid = cursor_u32(in);
	record->parent.tid = cursor_u32(in);

	tid = GUINT_TO_POINTER(record->tid);
	g_hash_table_remove(decoder->marked_parents, tid);
	if (is_fork && record->pid == record->tid)
		g_hash_table_insert(decoder->parents, tid,
				    g_memdup2(&record->parent, sizeof(record->parent)));
	else
		g_hash_table_remove(decoder->parents, tid);
}

static struct task_id parent_of(const struct decoder *decoder, const struct record *record)
{
	const struct task_id self = { record->pid, record->tid };
	const struct task_id *parent;

	/* A shell may exec its last command without a fork, and then the emitter is the shell. */
	if (g_hash_table_contains(decoder->marked_parents, GUINT_TO_POINTER(record->tid)))
		return self;
	if (record->marker.end_ns)
		return (struct task_id){ (uint32_t)record->marker.start_ns,
					 (uint32_t)record->marker.end_ns };

	parent = g_hash_table_lookup(decoder->parents, GUINT_TO_POINTER(record->pid));
	return parent ? *parent : self;
}

/* Makes the marker the parent's, and clears the fields that describe only the emitter. */
static G_GNUC_NO_INLINE void attribute_to_parent(struct decoder *decoder, struct record *record)
{
	const struct task_id parent = parent_of(decoder, record);

	if (decoder->keeps_as_written)
		return;
	g_hash_table_add(decoder->marked_parents, GUINT_TO_POINTER(parent.tid));
	record->pid = parent.pid;
	record->tid = parent.tid;
	record->ip = 0;
	record->stack_size = 0;
	record->user.registers = NULL;
	record->marker.seq = 0;
	record->marker.caller = 0;
	record->marker.start_ns = 0;
	record->marker.end_ns = 0;
	record->marker.counters = NULL;
}

/* Only markrec gives markers a ring of their own, so only its files can count lost markers. */
static void decode_lost(struct decoder *decoder, struct cursor *in, struct record *record)
{
	const struct event *event = decoder_event(decoder, cursor_u64(in));

	record->kind = RECORD_LOST;
	record->lost.count = cursor_u64(in);
	record->lost.markers = decoder->header->by_markrec && event && event->is_marker;
}

static void decode_body(struct decoder *decoder, struct cursor *in, uint32_t type,
			struct record *record)
{
	switch (type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		decode_mmap(in, type == PERF_RECORD_MMAP2, record);
		break;
	case PERF_RECORD_COMM:
		record->kind = RECORD_COMM;
		take_pid_tid(in, record);
		record->comm = cursor_string(in);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		decode_task(decoder, in, type == PERF_RECORD_FORK, record);
		break;
	case PERF_RECORD_LOST:
		decode_lost(decoder, in, record);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		record->kind = RECORD_SWITCH;
		break;
	default:
		record->kind = RECORD_OTHER;
		break;
	}
}

bool decoder_decode(struct decoder *decoder, const uint8_t *bytes, struct record *record)
{
	struct perf_event_header head;
	struct cursor in;

	memcpy(&head, bytes, sizeof(head));
	in = cursor_over(bytes + sizeof(head), head.size - sizeof(head));
	record->misc = head.misc;
	record->time = 0;
	record->pid = 0;
	record->tid = 0;
	record->cpu = CPU_UNKNOWN;
	record->event = event_of(decoder, bytes, &head);
	if (!record->event)
		return false;

	if (head.type == PERF_RECORD_SAMPLE) {
		if (!decode_sample(decoder, &in, record) || in.overrun)
			return false;
		if (record->kind == RECORD_MARKER && record->marker.flags & PERFMARK_FLAG_PARENT)
			attribute_to_parent(decoder, record);
		return true;
	}
	if (!decode_trailer(&in, record))
		return false;
	decode_body(decoder, &in, head.type, record);
	return !in.overrun;
}
