// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "record/keep/batch.h"

/* This also bounds how often a marker is scanned in vain. */
#define MAX_BATCH_DEPTH 16

#define MAX_INSTANCES (MAX_BATCH_SIZE / (2 * sizeof(struct sample_head)))
#define PREFETCH_AHEAD 2048

#define FIELD(raw, field)                                                                       \
	({                                                                                      \
		typeof(((struct perfmark_record *)NULL)->field) value;                          \
		memcpy(&value, (raw) + offsetof(struct perfmark_record, field), sizeof(value)); \
		value;                                                                          \
	})

struct open_span {
	const struct name *name;
	uint64_t slow_after; /* a time */
};

struct scan {
	struct span_thread *thread;
	unsigned int depth;
	bool has_spans;
	unsigned int instance_count;
	struct open_span open[MAX_BATCH_DEPTH];
	struct keep_rule *instances[MAX_INSTANCES + MAX_BATCH_DEPTH];
};

/* Where the batch could end. */
struct cut {
	const uint8_t *at;
	uint32_t next_seq;
	unsigned int instance_count;
};

void batch_scanner_init(struct batch_scanner *scanner, struct matcher *matcher,
			struct baseline *baseline, bool has_stack)
{
	*scanner = (struct batch_scanner){ matcher, baseline, .has_stack = has_stack };
}

static G_GNUC_NO_INLINE bool look_up(struct batch_scanner *scanner, struct span_thread *thread,
				     struct batch_name *slot, const char *text, size_t len)
{
	GArray *rules = scanner->baseline->rules;
	const struct name *name = slot->name && name_is(slot->name, text, len) ?
					  slot->name :
					  intern_find(scanner->matcher->names, text, len);

	if (!name || (matcher_skip_name(scanner->matcher, thread, name) && !scanner->may_repeat))
		return false;
	*slot = (struct batch_name){
		name, name->id < rules->len ? array_at(struct keep_rule, rules, name->id) : NULL,
		scanner->scans
	};
	return true;
}

/* Most names are short, and a call of memcmp() would cost more than the rest of their marker. */
static inline bool has_text(const struct name *name, const char *text, size_t len)
{
	if (name->len != len)
		return false;
	if (len >= 8 && len <= 16)
		return !memcmp(name->text, text, 8) &&
		       !memcmp(name->text + len - 8, text + len - 8, 8);
	if (len >= 4 && len < 8)
		return !memcmp(name->text, text, 4) &&
		       !memcmp(name->text + len - 4, text + len - 4, 4);
	return !memcmp(name->text, text, len);
}

static inline bool take_begin(struct batch_scanner *scanner, struct scan *scan, const char *text,
			      size_t len, uint64_t time)
{
	struct batch_name *slot = &scanner->names[len ? (len + (uint8_t)text[0]) % BATCH_NAMES : 0];
	uint64_t slow_after = UINT64_MAX;

	if (scan->depth == MAX_BATCH_DEPTH ||
	    ((slot->checked_in != scanner->scans || !has_text(slot->name, text, len)) &&
	     !look_up(scanner, scan->thread, slot, text, len)))
		return false;
	if (slot->rule) {
		if (!baseline_pass_over(scanner->baseline, slot->name->id))
			return false;
		scan->instances[scan->instance_count++] = slot->rule;
		slow_after = time + MIN(slot->rule->above_ns, MAX_BATCH_NS);
	}
	scan->open[scan->depth++] = (struct open_span){ slot->name, slow_after };
	scan->has_spans = true;
	return true;
}

static inline bool take_end(struct scan *scan, const char *text, size_t len, uint64_t time)
{
	const struct open_span *span = scan->depth ? &scan->open[--scan->depth] : NULL;

	return span && time <= span->slow_after && has_text(span->name, text, len);
}

/* What a scan needs of a marker in either form. */
static inline struct marker marker_glance(const struct sample_head *sample, bool has_stack)
{
	const struct brief_marker *brief = (const void *)sample;
	const uint8_t *raw;

	if (sample->id == BRIEF_MARKER_ID)
		return (struct marker){ brief->kind, .seq = brief->seq, .text = brief->text,
					.text_len = brief->text_len };

	raw = (const uint8_t *)sample + marker_raw_offset(sample, has_stack);
	return (struct marker){ FIELD(raw, kind), FIELD(raw, flags), FIELD(raw, seq),
				.text = (const char *)raw + (FIELD(raw, text_loc) & UINT16_MAX),
				.text_len = (FIELD(raw, text_loc) >> 16) - 1 };
}

/* Returns false if the marker can be in no batch. */
static inline bool take_marker(struct batch_scanner *scanner, struct scan *scan,
			       const struct marker *marker, uint64_t time)
{
	switch (marker->kind) {
	case PERFMARK_KIND_BEGIN:
		return take_begin(scanner, scan, marker->text, marker->text_len, time);
	case PERFMARK_KIND_END:
		return take_end(scan, marker->text, marker->text_len, time);
	case PERFMARK_KIND_LABEL:
	case PERFMARK_KIND_LABEL_U64:
		return scan->depth;
	case PERFMARK_KIND_MARK:
	case PERFMARK_KIND_GAUGE:
		return true;
	default:
		return false;
	}
}

/* The last span before a thread goes idle must be remembered, so a batch leaves one for later. */
static inline bool may_cut_before(const struct scan *scan, enum perfmark_kind kind)
{
	return !scan->depth &&
	       (!scan->has_spans || scan->thread->top || kind == PERFMARK_KIND_BEGIN);
}

static void count_instances(const struct batch_scanner *scanner, const struct scan *scan,
			    unsigned int in_batch)
{
	const struct keep_rule *first = array_at(struct keep_rule, scanner->baseline->rules, 0);

	for (unsigned int i = 0; i < in_batch; i++)
		scan->instances[i]->normal++;
	for (unsigned int i = in_batch; i < scan->instance_count; i++)
		baseline_take_back(scanner->baseline, (uint32_t)(scan->instances[i] - first));
}

size_t batch_scan(struct batch_scanner *scanner, struct span_thread *thread, const uint8_t *records,
		  size_t size)
{
	const uint64_t until = ((const struct sample_head *)records)->time + MAX_BATCH_NS;
	const uint8_t *const end = records + MIN(size, MAX_BATCH_SIZE);
	const uint32_t tid = thread->tid, first_seq = thread->sequence.highest + 1;
	struct cut cut = { records, first_seq, 0 };
	const bool has_stack = scanner->has_stack;
	uint32_t seq = first_seq;
	struct scan scan;

	scan.thread = thread;
	scan.depth = 0;
	scan.has_spans = false;
	scan.instance_count = 0;
	scanner->scans++;
	for (const uint8_t *at = records; at < end; seq++) {
		const struct sample_head *sample = (const void *)at;
		struct marker marker;

		__builtin_prefetch(at + PREFETCH_AHEAD);
		__builtin_prefetch(at + PREFETCH_AHEAD + 64);
		if (!record_is_own_marker(sample) || sample->tid != tid || sample->time > until)
			break;
		marker = marker_glance(sample, has_stack);
		if (marker.seq != seq || !seq || marker.flags & ~PERFMARK_FLAG_TRUNCATED)
			break;
		if (may_cut_before(&scan, marker.kind))
			cut = (struct cut){ at, seq, scan.instance_count };
		if (!take_marker(scanner, &scan, &marker, sample->time))
			break;
		at += sample->header.size;
	}

	count_instances(scanner, &scan, cut.instance_count);
	matcher_skip(scanner->matcher, thread, cut.next_seq - first_seq);
	return (size_t)(cut.at - records);
}
