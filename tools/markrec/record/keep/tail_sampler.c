// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "analysis/fixups.h"
#include "base/array.h"
#include "base/diagnostic.h"
#include "base/hash.h"
#include "record/keep/tail_sampler.h"
#include "spans/sequence.h"

/* A span that holds this many of its own name has lost its end, and would keep all that follows. */
#define MAX_REPEATS 1000

/* With more open than this, the async spans that are slow already have probably lost their ends. */
#define MAX_ASYNCS (1U << 18)

/* The share of normal instances starts high, so that a short run has some, and then falls. */
#define FIRST_NORMAL 20.0
#define HIGHEST_SHARE 0.25
#define LOWEST_SHARE 0.001

struct thread {
	struct sequence sequence;
	struct watch *span; /* the innermost */
	struct watch *context;
	uint64_t context_id;
};

struct async_id {
	uint64_t id;
	uint64_t pid;
};

struct tail_sampler {
	GArray *rules;
	double normal_share;
	GRand *random;

	GHashTable *threads; /* tid -> struct thread */
	GHashTable *asyncs; /* struct async_id -> struct watch */
	struct backlog backlog;
	uint64_t now;
	uint64_t losses;
	uint64_t abandoned;
	uint64_t irregular;
	unsigned int async_limit;
};

static guint async_hash(const void *key)
{
	const struct async_id *async = key;

	return hash_number(async->id + (async->pid << 40));
}

static gboolean async_equal(const void *left, const void *right)
{
	return !memcmp(left, right, sizeof(struct async_id));
}

struct tail_sampler *tail_sampler_new(GArray *kept, double normal_share, record_fn pass,
				      void *context)
{
	struct tail_sampler *tail_sampler = g_new(struct tail_sampler, 1);

	*tail_sampler = (struct tail_sampler){
		.rules = kept,
		.normal_share = normal_share,
		.random = g_rand_new(),
		.async_limit = MAX_ASYNCS,
		.backlog = { .pass = pass, .context = context },
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.asyncs = g_hash_table_new_full(async_hash, async_equal, g_free, NULL),
	};
	return tail_sampler;
}

void tail_sampler_free(struct tail_sampler *tail_sampler)
{
	if (!tail_sampler)
		return;

	chunk_queue_release(&tail_sampler->backlog.waiting);
	g_hash_table_unref(tail_sampler->threads);
	g_hash_table_unref(tail_sampler->asyncs);
	g_rand_free(tail_sampler->random);
	g_free(tail_sampler);
}

static struct keep_rule *rule_for(const struct tail_sampler *tail_sampler,
				  const struct marker *marker)
{
	array_for_each(struct keep_rule, rule, tail_sampler->rules)
		if (strlen(rule->span) == marker->text_len &&
		    !memcmp(rule->span, marker->text, marker->text_len))
			return rule;
	return NULL;
}

/* The lot is drawn at the begin, so it cannot depend on the duration. It takes over `outer`. */
static struct watch *watch_open(struct tail_sampler *tail_sampler, struct keep_rule *rule,
				struct watch *outer)
{
	const double falling = FIRST_NORMAL / (double)(rule->normal + 1);
	const double share = tail_sampler->normal_share > 0 ?
				     tail_sampler->normal_share :
				     CLAMP(falling, LOWEST_SHARE, HIGHEST_SHARE);
	const bool is_lucky = g_rand_double(tail_sampler->random) < share;
	struct watch *watch = g_new(struct watch, 1);

	*watch = (struct watch){
		.rule = rule,
		.outer = outer,
		.start = tail_sampler->now,
		.references = 1,
		.fate = is_lucky ? FATE_KEEP : FATE_UNKNOWN,
		.is_open = true,
	};
	return watch;
}

static void watch_close(struct tail_sampler *tail_sampler, struct watch *watch, bool has_ended)
{
	const bool slow = watch_is_slow(watch, tail_sampler->now);

	watch->is_open = false;
	if (watch->fate == FATE_UNKNOWN)
		watch->fate = slow ? FATE_KEEP : FATE_DROP;
	tail_sampler->irregular += !has_ended && watch->fate == FATE_KEEP;
	if (has_ended) {
		watch->rule->slow += slow;
		watch->rule->normal += !slow;
		watch->rule->normal_kept += !slow && watch->fate == FATE_KEEP;
	}
}

static void close_innermost(struct tail_sampler *tail_sampler, struct thread *thread,
			    bool has_ended)
{
	struct watch *watch = thread->span;

	watch_close(tail_sampler, watch, has_ended && watch->missing >= thread->sequence.missing);
	thread->span = watch_ref(watch->outer);
	watch_unref(watch);
}

static void set_context(struct thread *thread, struct watch *watch)
{
	watch_unref(thread->context);
	thread->context = watch_ref(watch);
}

static void thread_reset(struct tail_sampler *tail_sampler, struct thread *thread)
{
	while (thread->span)
		close_innermost(tail_sampler, thread, false);
	set_context(thread, NULL);
}

static void begin_span(struct tail_sampler *tail_sampler, struct thread *thread,
		       struct keep_rule *rule)
{
	struct watch *outermost = NULL;

	for (struct watch *watch = thread->span; watch; watch = watch->outer)
		outermost = watch->rule == rule ? watch : outermost;
	/* After a loss, its end was among what is missing. */
	if (outermost &&
	    (outermost->missing < thread->sequence.missing || ++outermost->repeats > MAX_REPEATS)) {
		const struct watch *outside = outermost->outer;

		tail_sampler->abandoned += outermost->repeats > MAX_REPEATS;
		while (thread->span != outside)
			close_innermost(tail_sampler, thread, false);
	}
	thread->span = watch_open(tail_sampler, rule, thread->span);
	thread->span->missing = thread->sequence.missing;
}

static void end_span(struct tail_sampler *tail_sampler, struct thread *thread,
		     const struct keep_rule *rule)
{
	const struct watch *named = thread->span;

	while (named && named->rule != rule)
		named = named->outer;
	if (!named)
		return;

	while (thread->span != named)
		close_innermost(tail_sampler, thread, false);
	close_innermost(tail_sampler, thread, true);
}

/* These return a reference to the watch that the marker is about, or NULL. */
static struct watch *end_async(struct tail_sampler *tail_sampler, struct async_id id,
			       const struct keep_rule *rule, bool has_ended)
{
	struct watch *watch = g_hash_table_lookup(tail_sampler->asyncs, &id);

	if (!watch || (has_ended && watch->rule != rule))
		return NULL;
	g_hash_table_remove(tail_sampler->asyncs, &id);
	watch_close(tail_sampler, watch, has_ended);
	return watch;
}

static gboolean forget_async(void *id G_GNUC_UNUSED, void *watch, void *tail_sampler)
{
	watch_close(tail_sampler, watch, false);
	watch_unref(watch);
	return TRUE;
}

static gboolean forget_slow_async(void *id, void *watch, void *tail_sampler)
{
	return watch_is_slow(watch, ((struct tail_sampler *)tail_sampler)->now) &&
	       forget_async(id, watch, tail_sampler);
}

static void bound_asyncs(struct tail_sampler *tail_sampler)
{
	if (g_hash_table_size(tail_sampler->asyncs) < tail_sampler->async_limit)
		return;
	tail_sampler->abandoned +=
		g_hash_table_foreach_remove(tail_sampler->asyncs, forget_slow_async, tail_sampler);
	tail_sampler->async_limit = MAX(MAX_ASYNCS, 2 * g_hash_table_size(tail_sampler->asyncs));
}

static struct watch *begin_async(struct tail_sampler *tail_sampler, struct thread *thread,
				 struct async_id id, struct keep_rule *rule)
{
	struct watch *watch = watch_open(tail_sampler, rule, NULL);

	bound_asyncs(tail_sampler);
	watch_unref(end_async(tail_sampler, id, rule, false));
	g_hash_table_insert(tail_sampler->asyncs, g_memdup2(&id, sizeof(id)), watch);
	if (thread->context_id == id.id)
		set_context(thread, watch);
	return watch_ref(watch);
}

static struct watch *change_context(const struct tail_sampler *tail_sampler, struct thread *thread,
				    struct async_id id)
{
	struct watch *left = watch_ref(thread->context);

	thread->context_id = id.id;
	set_context(thread, g_hash_table_lookup(tail_sampler->asyncs, &id));
	return left;
}

static struct watch *tell_span(struct tail_sampler *tail_sampler, struct keep_rule *rule,
			       const struct marker *marker)
{
	struct watch *watch = watch_open(tail_sampler, rule, NULL);

	watch->start -= marker->end_ns - marker->start_ns;
	watch_close(tail_sampler, watch, true);
	return watch;
}

static void follow_marker(struct tail_sampler *tail_sampler, struct thread *thread,
			  const struct record *record, struct backlog_entry *entry)
{
	const struct marker *marker = &record->marker;
	const struct async_id id = { marker->value, record->pid };
	struct keep_rule *rule = rule_for(tail_sampler, marker);
	struct watch **other = &entry->owners[OWNER_OTHER];

	if (sequence_take(&thread->sequence, marker->seq, tail_sampler->losses) ==
	    SEQUENCE_RESTART) {
		thread_reset(tail_sampler, thread);
		thread->sequence = (struct sequence){ .has_begun = true, .highest = marker->seq };
	}

	if (marker->kind == PERFMARK_KIND_CONTEXT)
		*other = change_context(tail_sampler, thread, id);
	else if (rule && marker->kind == PERFMARK_KIND_BEGIN)
		begin_span(tail_sampler, thread, rule);
	else if (rule && marker->kind == PERFMARK_KIND_ASYNC_BEGIN)
		*other = begin_async(tail_sampler, thread, id, rule);
	else if (rule && marker->kind == PERFMARK_KIND_ASYNC_END)
		*other = end_async(tail_sampler, id, rule, true);
	else if (rule && marker->kind == PERFMARK_KIND_SPAN)
		*other = tell_span(tail_sampler, rule, marker);

	entry->owners[OWNER_SPAN] = watch_ref(thread->span);
	entry->owners[OWNER_CONTEXT] = watch_ref(thread->context);
	if (rule && marker->kind == PERFMARK_KIND_END)
		end_span(tail_sampler, thread, rule);
	/* This marker had the thread's last counts for it. */
	if (thread->context && !thread->context->is_open)
		set_context(thread, NULL);
}

static struct backlog_entry owners_of(struct tail_sampler *tail_sampler,
				      const struct record *record)
{
	struct thread *thread =
		g_hash_table_lookup(tail_sampler->threads, GUINT_TO_POINTER(record->tid));
	struct backlog_entry entry = {};

	if (record->kind == RECORD_MARKER) {
		if (!thread) {
			thread = g_new0(struct thread, 1);
			g_hash_table_insert(tail_sampler->threads, GUINT_TO_POINTER(record->tid),
					    thread);
		}
		follow_marker(tail_sampler, thread, record, &entry);
	} else if (thread) {
		entry.owners[OWNER_SPAN] = watch_ref(thread->span);
		if (thread->context && thread->context->is_open)
			entry.owners[OWNER_CONTEXT] = watch_ref(thread->context);
	}
	return entry;
}

static gboolean forget_thread(void *tid G_GNUC_UNUSED, void *thread, void *tail_sampler)
{
	thread_reset(tail_sampler, thread);
	return TRUE;
}

/* What a thread was in the middle of is kept, since a crash looks just so. */
static void keep_open(struct thread *thread)
{
	for (struct watch *watch = thread->span; watch; watch = watch->outer)
		watch->fate = FATE_KEEP;
	if (thread->context && thread->context->is_open)
		thread->context->fate = FATE_KEEP;
}

static void follow_task(struct tail_sampler *tail_sampler, const struct record *record)
{
	struct thread *thread =
		g_hash_table_lookup(tail_sampler->threads, GUINT_TO_POINTER(record->tid));

	tail_sampler->losses += record->kind == RECORD_LOST && record->lost.markers;
	if (thread && record_ends_thread(record)) {
		keep_open(thread);
		thread_reset(tail_sampler, thread);
		g_hash_table_remove(tail_sampler->threads, GUINT_TO_POINTER(record->tid));
	}
}

void tail_sampler_take(struct tail_sampler *tail_sampler, const struct record *record,
		       const struct perf_event_header *bytes, bool wanted)
{
	const bool is_activity = record->kind == RECORD_MARKER || record->kind == RECORD_SAMPLE ||
				 record->kind == RECORD_SWITCH;
	struct backlog_entry entry = {};

	tail_sampler->now = MAX(tail_sampler->now, record->time);
	if (is_activity)
		entry = owners_of(tail_sampler, record);
	else
		follow_task(tail_sampler, record);

	for (int i = 0; wanted && i < OWNER_COUNT; i++)
		watch_unref(g_steal_pointer(&entry.owners[i]));
	if (wanted || !is_activity || entry.owners[OWNER_SPAN] || entry.owners[OWNER_CONTEXT] ||
	    entry.owners[OWNER_OTHER])
		backlog_add(&tail_sampler->backlog, &entry, bytes);
	backlog_release(&tail_sampler->backlog, tail_sampler->now);
}

static void keep_thread_open(void *tid G_GNUC_UNUSED, void *thread, void *context G_GNUC_UNUSED)
{
	keep_open(thread);
}

static void keep_async_open(void *id G_GNUC_UNUSED, void *watch, void *context G_GNUC_UNUSED)
{
	((struct watch *)watch)->fate = FATE_KEEP;
}

void tail_sampler_flush(struct tail_sampler *tail_sampler)
{
	g_hash_table_foreach(tail_sampler->threads, keep_thread_open, NULL);
	g_hash_table_foreach(tail_sampler->asyncs, keep_async_open, NULL);
	backlog_release(&tail_sampler->backlog, tail_sampler->now);
}

void tail_sampler_finish(struct tail_sampler *tail_sampler)
{
	tail_sampler_flush(tail_sampler);
	g_hash_table_foreach_remove(tail_sampler->threads, forget_thread, tail_sampler);
	g_hash_table_foreach_remove(tail_sampler->asyncs, forget_async, tail_sampler);

	if (tail_sampler->irregular)
		note("--keep-slow also kept %" PRIu64
		     " instances that never ended, or lost markers",
		     tail_sampler->irregular);
	if (tail_sampler->abandoned)
		note("--keep-slow gave up on %" PRIu64 " of those, whose ends seemed lost",
		     tail_sampler->abandoned);
	if (tail_sampler->backlog.forced)
		note("--keep-slow kept %" PRIu64
		     " instances before their time, when %d MiB of records waited",
		     tail_sampler->backlog.forced, BACKLOG_MAX >> 20);
}
