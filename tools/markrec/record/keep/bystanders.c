// SPDX-License-Identifier: GPL-2.0
#include "record/keep/bystanders.h"

/* A CPU target has switches of a thread after its exit, and nothing else removes that thread. */
#define MAX_UNWRITTEN (1U << 14)

struct bystander {
	uint32_t tid;
	bool is_off_in_file;
	bool is_in_kept_wait;
	struct kept_wait *wait;

	/* Its last switch, while the link's data is not NULL. */
	GList link;
	struct backlog_entry entry;
	GByteArray *record;
	GByteArray *stack; /* the sample of its stack as it went off-CPU, or empty */
};

static bool is_switch_out(const struct perf_event_header *record)
{
	return record->misc & PERF_RECORD_MISC_SWITCH_OUT;
}

static struct record_trailer *trailer_of(struct perf_event_header *record)
{
	return (struct record_trailer *)((uint8_t *)record + record->size) - 1;
}

static void bystander_free(void *data)
{
	struct bystander *thread = data;

	if (thread->link.data)
		entry_release(&thread->entry);
	g_byte_array_unref(thread->record);
	g_byte_array_unref(thread->stack);
	g_free(thread);
}

void bystanders_init(struct bystanders *bystanders, struct excerpt *excerpt)
{
	*bystanders = (struct bystanders){ excerpt, .threads = g_hash_table_new_full(
							    NULL, NULL, NULL, bystander_free) };
	kept_waits_init(&bystanders->waits);
}

void bystanders_release(struct bystanders *bystanders)
{
	kept_waits_release(&bystanders->waits);
	g_hash_table_unref(bystanders->threads);
}

static struct bystander *bystander_find(const struct bystanders *bystanders, uint32_t tid)
{
	return g_hash_table_lookup(bystanders->threads, GUINT_TO_POINTER(tid));
}

static struct bystander *bystander_get(struct bystanders *bystanders, uint32_t tid)
{
	struct bystander *thread = bystander_find(bystanders, tid);

	if (!thread) {
		thread = g_new(struct bystander, 1);
		*thread = (struct bystander){ tid, .record = g_byte_array_new(),
					      .stack = g_byte_array_new() };
		g_hash_table_insert(bystanders->threads, GUINT_TO_POINTER(tid), thread);
	}
	return thread;
}

static void forget_switch(struct bystanders *bystanders, struct bystander *thread)
{
	if (!thread->link.data)
		return;
	g_queue_unlink(&bystanders->unwritten, &thread->link);
	thread->link.data = NULL;
	entry_release(&thread->entry);
}

static void bystander_remove(struct bystanders *bystanders, struct bystander *thread,
			     const struct backlog_entry *entry)
{
	kept_waits_end(&bystanders->waits, &thread->wait, entry);
	forget_switch(bystanders, thread);
	g_hash_table_remove(bystanders->threads, GUINT_TO_POINTER(thread->tid));
}

static void save(GByteArray *to, const struct perf_event_header *record)
{
	g_byte_array_append(g_byte_array_set_size(to, 0), (const uint8_t *)record, record->size);
}

static void save_switch(struct bystanders *bystanders, struct bystander *thread,
			const struct backlog_entry *entry, const struct perf_event_header *record)
{
	forget_switch(bystanders, thread);
	save(thread->record, record);
	/* A thread that runs goes on to other spans, so only one that stops keeps its position. */
	if (is_switch_out(record)) {
		thread->entry = entry_copy(entry);
	} else {
		thread->entry = (struct backlog_entry){};
		g_byte_array_set_size(thread->stack, 0);
	}
	thread->link.data = thread;
	g_queue_push_tail_link(&bystanders->unwritten, &thread->link);
	if (bystanders->unwritten.length > MAX_UNWRITTEN)
		bystander_remove(bystanders, bystanders->unwritten.head->data, entry);
}

static void pass(struct bystanders *bystanders, const struct perf_event_header *record,
		 uint64_t time)
{
	bystanders->last_written = time;
	bystanders->excerpt->pass(bystanders->excerpt->context, record);
}

/* The file is in time order, so each last switch is repeated with the time at which waiting began. */
static void write_last_switches(struct bystanders *bystanders, const struct backlog_entry *next)
{
	const uint64_t time = MAX(bystanders->waits.since, bystanders->last_written);

	for (struct bystander *thread; (thread = g_queue_peek_head(&bystanders->unwritten));) {
		struct perf_event_header *record = (void *)thread->record->data;

		thread->entry.time = time;
		thread->entry.serial = next->serial;
		excerpt_write_position(bystanders->excerpt, &thread->entry);
		if (thread->stack->len && is_switch_out(record)) {
			((struct sample_head *)thread->stack->data)->time = time;
			pass(bystanders, (void *)thread->stack->data, time);
		}
		trailer_of(record)->time = time;
		pass(bystanders, record, time);
		thread->is_off_in_file = is_switch_out(record);
		forget_switch(bystanders, thread);
	}
}

static void see_written_switch(struct bystanders *bystanders, const struct backlog_entry *entry,
			       bool is_out, bool is_kept)
{
	struct bystander *thread = bystander_get(bystanders, entry->tid);

	forget_switch(bystanders, thread);
	g_byte_array_set_size(thread->stack, 0);
	thread->is_off_in_file = is_out;
	thread->is_in_kept_wait = is_out && is_kept;
	if (thread->is_in_kept_wait)
		kept_waits_begin(&bystanders->waits, &thread->wait, entry->time);
	else
		kept_waits_end(&bystanders->waits, &thread->wait, entry);
}

static void write_kept(struct bystanders *bystanders, const struct backlog_entry *entry,
		       struct perf_event_header *record, uint64_t now)
{
	struct bystander *exited =
		entry->content == CONTENT_EXIT ? bystander_find(bystanders, entry->tid) : NULL;

	if (entry->content == CONTENT_MARKER)
		kept_waits_see_marker(&bystanders->waits, entry);
	excerpt_write(bystanders->excerpt, entry, record, now);
	if (entry->content == CONTENT_SWITCH)
		see_written_switch(bystanders, entry, is_switch_out(record), true);
	else if (exited)
		bystander_remove(bystanders, exited, entry);
}

/* Complete spans, gauges and plain markers are left out, since a report would count them. */
static bool places_thread(const struct backlog_entry *entry)
{
	return entry->kind == PERFMARK_KIND_CONTEXT || entry->kind == PERFMARK_KIND_LABEL ||
	       entry->kind == PERFMARK_KIND_LABEL_U64 || entry->spans[ROLE_CLOSED] ||
	       (entry->spans[ROLE_OPENED] && entry->kind != PERFMARK_KIND_SPAN);
}

static void write_bystander(struct bystanders *bystanders, const struct backlog_entry *entry,
			    struct perf_event_header *record, uint64_t now)
{
	const bool is_switch_in = entry->content == CONTENT_SWITCH && !is_switch_out(record);

	if (entry->content == CONTENT_MARKER) {
		if (places_thread(entry))
			excerpt_write(bystanders->excerpt, entry, record, now);
		return;
	}
	/* A reader takes a marker for a sign that its thread runs. */
	if (!is_switch_in)
		excerpt_write_position(bystanders->excerpt, entry);
	pass(bystanders, record, entry->time);
	if (is_switch_in)
		excerpt_write_position(bystanders->excerpt, entry);
	if (entry->content == CONTENT_SWITCH)
		see_written_switch(bystanders, entry, !is_switch_in, false);
}

void bystanders_take(struct bystanders *bystanders, const struct backlog_entry *entry,
		     struct perf_event_header *record, bool is_kept, uint64_t now)
{
	const bool is_covered = kept_waits_cover(&bystanders->waits, entry);

	if (!is_kept && !is_covered) {
		bystanders_drop(bystanders, entry, record);
		return;
	}
	if (is_covered)
		write_last_switches(bystanders, entry);
	if (entry->content == CONTENT_BATCH)
		excerpt_write_batch(bystanders->excerpt, entry, record, is_kept);
	else if (is_kept)
		write_kept(bystanders, entry, record, now);
	else
		write_bystander(bystanders, entry, record, now);
	bystanders->last_written = entry->time;
}

/* A wait that has its start in the file gets its end too. */
static void drop_switch(struct bystanders *bystanders, const struct backlog_entry *entry,
			const struct perf_event_header *record)
{
	struct bystander *thread = bystander_get(bystanders, entry->tid);

	if (thread->is_off_in_file && !is_switch_out(record)) {
		pass(bystanders, record, entry->time);
		see_written_switch(bystanders, entry, false, false);
	} else {
		save_switch(bystanders, thread, entry, record);
	}
}

void bystanders_drop(struct bystanders *bystanders, const struct backlog_entry *entry,
		     const struct perf_event_header *record)
{
	const struct bystander *wakee;

	bystanders->waits.last_dropped = entry->time;
	if (entry->content == CONTENT_MARKER) {
		if (excerpt_skip(bystanders->excerpt, entry, record))
			bystanders->last_written = entry->time;
	} else if (entry->content == CONTENT_SWITCH) {
		drop_switch(bystanders, entry, record);
	} else if (entry->content == CONTENT_WAIT_STACK) {
		save(bystander_get(bystanders, entry->tid)->stack, record);
	} else if (entry->content == CONTENT_WAKEUP) {
		/* It may end a kept wait that has grown too long to follow. */
		wakee = bystander_find(bystanders, entry->tid);
		if (wakee && wakee->is_in_kept_wait)
			pass(bystanders, record, entry->time);
	}
}
