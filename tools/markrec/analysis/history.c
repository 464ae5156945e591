// SPDX-License-Identifier: GPL-2.0
#include "analysis/history.h"
#include "base/array.h"

/* However full the history is, a log may have this many entries. */
#define LOG_LEAST 64

/* A label reaches back through this many slices. */
#define MAX_RELABELLED 64

#define LOG_OF(type) ((struct log){ .entry_size = sizeof(type) })

uint32_t log_after(const struct log *log, uint64_t time)
{
	uint32_t low = 0, high = log->end;

	while (low < high) {
		const uint32_t middle = low + (high - low) / 2;

		if (log_time(log, middle) <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint64_t oldest_wanted(const struct history *history)
{
	uint64_t oldest = history->now - MIN(history->now, history->length_ns);

	pointers_for_each(const uint64_t, pin, history->pins)
		oldest = MIN(oldest, *pin);
	return oldest;
}

/* It keeps the last entry before the wanted time, which says what the state then was. */
static void log_make_room(struct history *history, struct log *log)
{
	uint32_t first = log_at(log, oldest_wanted(history));

	if (history->entries > HISTORY_MAX && log->room > LOG_LEAST && first < log->room / 2) {
		first = log->room / 2;
		history->was_cut = true;
	}
	if (first)
		memmove(log->entries, log_entry(log, first),
			(size_t)(log->end - first) * log->entry_size);
	log->end -= first;
	if (!log->room || log->end > log->room / 2 || log->end < log->room / 8) {
		history->entries -= log->room;
		log->room = MAX(2 * log->end, 4);
		log->entries = g_realloc_n(log->entries, log->room, log->entry_size);
		history->entries += log->room;
	}
}

static void *log_append(struct history *history, struct log *log)
{
	if (log->end == log->room)
		log_make_room(history, log);
	return log_entry(log, log->end++);
}

static void log_release(struct history *history, struct log *log)
{
	history->entries -= log->room;
	g_free(log->entries);
	*log = (struct log){ .entry_size = log->entry_size };
}

static void thread_remove(struct history *history, struct thread_history *thread)
{
	g_hash_table_remove(history->threads, GUINT_TO_POINTER(thread->tid));
	g_queue_unlink(&history->recent, &thread->recent);
	if (thread->runnable.data)
		g_queue_unlink(&history->runnable, &thread->runnable);
	log_release(history, &thread->slices);
	log_release(history, &thread->samples);
	g_free(thread);
}

struct history *history_new(struct machine *machine)
{
	struct history *history = g_new(struct history, 1);

	*history = (struct history){
		.machine = machine,
		.comms = intern_table_new(),
		.pins = g_ptr_array_new(),
		.threads = g_hash_table_new(NULL, NULL),
		.cpus = g_ptr_array_new_with_free_func(g_free),
		.throttles = LOG_OF(struct rise),
		.steals = LOG_OF(struct rise),
	};
	intern_set_init(&history->label_chains, sizeof(struct label_chain), g_free);
	return history;
}

void history_reset(struct history *history, uint64_t length_ns)
{
	while (history->recent.head)
		thread_remove(history, history->recent.head->data);
	for (uint32_t cpu = 0; cpu < history->cpus->len; cpu++)
		if (history_cpu(history, cpu))
			log_release(history, g_ptr_array_index(history->cpus, cpu));
	log_release(history, &history->throttles);
	log_release(history, &history->steals);
	history->length_ns = length_ns;
	g_ptr_array_set_size(history->pins, 0);
	history->was_cut = false;
}

void history_free(struct history *history)
{
	history_reset(history, 0);
	g_ptr_array_unref(history->cpus);
	g_ptr_array_unref(history->pins);
	g_hash_table_unref(history->threads);
	intern_table_free(history->comms);
	intern_set_release(&history->label_chains);
	g_free(history);
}

struct thread_history *history_find(const struct history *history, uint32_t tid)
{
	struct thread_history *latest = history->recent.head ? history->recent.head->data : NULL;

	if (latest && latest->tid == tid)
		return latest;
	return g_hash_table_lookup(history->threads, GUINT_TO_POINTER(tid));
}

static struct slice *last_slice(const struct thread_history *thread)
{
	return thread->slices.end ? log_entry(&thread->slices, thread->slices.end - 1) : NULL;
}

/* Each new thread pays for a look at the two that have been quiet for longest. */
static void forget_exited(struct history *history)
{
	for (int i = 0; i < 2 && history->recent.tail; i++) {
		struct thread_history *thread = history->recent.tail->data;
		const struct slice *last = last_slice(thread);

		if (last && last->state == SLICE_UNKNOWN && last->start < oldest_wanted(history))
			thread_remove(history, thread);
		else
			g_queue_push_head_link(&history->recent,
					       g_queue_pop_tail_link(&history->recent));
	}
}

static struct thread_history *thread_get(struct history *history, const struct record *record)
{
	struct thread_history *thread = history_find(history, record->tid);

	if (!thread) {
		forget_exited(history);
		thread = g_new(struct thread_history, 1);
		*thread = (struct thread_history){ .tid = record->tid,
						   .slices = LOG_OF(struct slice),
						   .samples = LOG_OF(struct history_sample),
						   .recent.data = thread };
		g_hash_table_insert(history->threads, GUINT_TO_POINTER(thread->tid), thread);
		g_queue_push_head_link(&history->recent, &thread->recent);
	}
	if (!thread->comm || record->kind != RECORD_MARKER) {
		const char *comm = machine_comm(history->machine, record->pid, record->tid);

		thread->pid = record->pid;
		if (!thread->comm || strcmp(thread->comm->text, comm) != 0)
			thread->comm = intern_string(history->comms, comm);
	}
	return thread;
}

static void set_occupant(struct history *history, uint16_t cpu, uint32_t tid, bool has_left)
{
	const struct log fresh = LOG_OF(struct occupant);
	struct log *log;

	if (cpu == UINT16_MAX)
		return;
	if (cpu >= history->cpus->len)
		g_ptr_array_set_size(history->cpus, cpu + 1);
	if (!history_cpu(history, cpu))
		g_ptr_array_index(history->cpus, cpu) = g_memdup2(&fresh, sizeof(fresh));
	log = g_ptr_array_index(history->cpus, cpu);
	if (!has_left ||
	    (log->end && ((const struct occupant *)log_entry(log, log->end - 1))->tid == tid))
		*(struct occupant *)log_append(history, log) =
			(struct occupant){ history->now, has_left ? 0 : tid };
}

static void change_state(struct history *history, struct thread_history *thread,
			 const struct slice *last, const struct slice *next)
{
	const bool is_runnable = next->state != SLICE_BLOCKED && next->state != SLICE_UNKNOWN;

	if (last && last->state == SLICE_RUNNING)
		set_occupant(history, last->cpu, thread->tid, true);
	if (next->state == SLICE_RUNNING)
		set_occupant(history, next->cpu, thread->tid, false);

	if (is_runnable && !thread->runnable.data) {
		thread->runnable.data = thread;
		g_queue_push_head_link(&history->runnable, &thread->runnable);
	} else if (!is_runnable && thread->runnable.data) {
		g_queue_unlink(&history->runnable, &thread->runnable);
		thread->runnable.data = NULL;
		thread->working_in = NULL;
	}
	g_queue_unlink(&history->recent, &thread->recent);
	g_queue_push_head_link(&history->recent, &thread->recent);
}

static void append_slice(struct history *history, struct thread_history *thread, struct slice slice)
{
	const struct slice *last = last_slice(thread);

	slice.start = history->now;
	if (slice.spans)
		slice.latest.name = slice.spans->label;
	else if (last)
		slice.latest = last->latest;
	if (!last || last->state != slice.state)
		change_state(history, thread, last, &slice);
	else if ((last->spans == slice.spans && last->latest.labels == slice.latest.labels) ||
		 slice.state != SLICE_RUNNING)
		return;
	*(struct slice *)log_append(history, &thread->slices) = slice;
}

void history_add_slice(struct history *history, const struct record *record, struct slice slice)
{
	/* Every CPU's idle task has tid 0. */
	if (record->tid)
		append_slice(history, thread_get(history, record), slice);
}

/* The new thread may take the tid of an old one. */
void history_add_fork(struct history *history, const struct record *fork)
{
	struct thread_history *thread = history_find(history, fork->tid);

	if (thread)
		thread_remove(history, thread);
	if (fork->tid)
		thread_get(history, fork)->forked = history->now;
}

void history_add_label(struct history *history, struct instance *instance, struct label label)
{
	const struct label_chain *before = instance->label_chain;
	const struct thread_history *thread =
		instance->kind == SPAN_ASYNC ? NULL : history_find(history, instance->tid);
	const uint32_t end = thread ? thread->slices.end : 0;

	instance->label_chain = history_chain(history, label, before);
	for (uint32_t i = end; i && end - i < MAX_RELABELLED; i--) {
		struct slice *slice = log_entry(&thread->slices, i - 1);

		if (slice->start < instance->start || !slice->spans)
			break;
		if (slice->spans == instance->path && slice->latest.labels == before)
			slice->latest.labels = instance->label_chain;
	}
}

unsigned int label_chain_read(const struct label_chain *chain,
			      struct label labels[MAX_CHAIN_LABELS])
{
	unsigned int count = 0;

	for (int i = 0; chain && i < MAX_CHAIN_LABELS; chain = chain->earlier, i++) {
		unsigned int same = 0;

		while (same < count && labels[same].key != chain->label.key)
			same++;
		if (same < count)
			continue;
		memmove(labels + 1, labels, count++ * sizeof(*labels));
		labels[0] = chain->label;
	}
	return count;
}

void history_add_sample(struct history *history, const struct record *sample,
			const struct stack *stack)
{
	struct thread_history *thread = sample->tid ? thread_get(history, sample) : NULL;

	if (!thread)
		return;
	thread->working_in = stack;
	*(struct history_sample *)log_append(history, &thread->samples) =
		(struct history_sample){ history->now, stack, sample->period };
}

void history_add_wakeup(struct history *history, const struct record *sample, uint32_t wakee,
			struct waker waker)
{
	struct thread_history *thread = history_find(history, wakee);
	struct slice *last = thread ? last_slice(thread) : NULL;

	if (!last || last->state != SLICE_BLOCKED)
		return;
	last->waker_kind = (uint8_t)waker.kind;
	last->waker_tid = waker.tid;
	append_slice(history, thread,
		     (struct slice){ .spans = last->spans,
				     .latest = last->latest,
				     .state = SLICE_WOKEN,
				     .cpu = last->cpu });
	if (waker.kind == WAKER_THREAD)
		thread_get(history, sample);
}

void history_add_gauge(struct history *history, const struct record *marker)
{
	const struct marker *gauge = &marker->marker;
	const bool is_steal = marker_has_text(gauge, MARKER_GAUGE_STEAL);

	if (gauge->start_ns && (is_steal || marker_has_text(gauge, MARKER_GAUGE_THROTTLED)))
		*(struct rise *)log_append(history,
					   is_steal ? &history->steals : &history->throttles) =
			(struct rise){ history->now, gauge->start_ns, gauge->value,
				       is_steal ? marker->cpu : (uint32_t)gauge->end_ns };
}
