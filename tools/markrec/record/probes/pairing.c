// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "base/hash.h"
#include "host/procfs.h"
#include "record/probes/pairing.h"

/* Stack pointers that are further apart are on different stacks: a fiber's, or a signal handler's. */
#define STACK_REACH (8 << 20)

/* How many open pairs an end looks through. */
#define MAX_PAIR_SEARCH 64

#define MAX_OPEN_ASYNCS (1 << 20)
#define FIRST_SWEEP 1024
#define ENTRY_BITS 16

/* An open instance. */
struct frame {
	struct instance_key key;
	uint64_t start;
	uint64_t stack_pointer;
	uint64_t traps; /* its thread's, at the begin */
	bool is_muted; /* it is too deep */

	/* A function's call has the rest. */
	bool may_have_left; /* by an indirect jump */
	uint32_t return_address;
	uint32_t tail_calls;
	uint64_t jumped_to; /* the entry that the latest tail call has yet to reach, or 0 */
	uint64_t jumped_at; /* its thread's traps at that tail call */
};

struct frames {
	struct frame *at; /* the outermost first */
	unsigned int len;
	unsigned int room;
};

struct thread {
	uint32_t pid;
	uint32_t tid;
	struct frames calls;
	struct frames pairs;
	uint64_t traps; /* how many uprobes it has hit */
	uint64_t settled; /* a bit for each spec whose ends cannot be from before the recording */
	bool seemed_gone;
};

struct open_async {
	const struct probe_span *span;
	uint64_t id;
	uint32_t pid;
	uint64_t start;
};

struct gap {
	uint64_t from;
	uint64_t until;
};

/* The latest call at one place in a process's stacks. */
struct entry {
	uint64_t stack_pointer;
	uint32_t pid;
	uint32_t tid;
};

struct pairing {
	struct marker_writer *out;
	bool was_running;
	GHashTable *threads; /* by tid */
	struct thread *last_thread;
	unsigned int sweep_at;
	GHashTable *asyncs; /* a set of struct open_async */
	GArray *gaps; /* struct gap: those that are still to come, the latest first */
	uint64_t lost_until; /* an instance that began by then and is still open is damaged */
	uint64_t serial;
	struct entry *entries; /* a cache, without chains */
	struct probe_tally tallies[MAX_PROBE_SPECS];
};

/* A hit on its way through its actions. */
struct step {
	struct pairing *pairing;
	struct thread *thread;
	const struct hit *hit;
};

static struct frame *frames_top(const struct frames *frames)
{
	return frames->len ? &frames->at[frames->len - 1] : NULL;
}

static struct frame *frames_push(struct frames *frames)
{
	if (frames->len == frames->room) {
		frames->room = MAX(2 * frames->room, 4);
		frames->at = g_renew(struct frame, frames->at, frames->room);
	}
	return &frames->at[frames->len++];
}

static void frames_remove(struct frames *frames, struct frame *first, unsigned int count)
{
	frames->len -= count;
	memmove(first, first + count, (size_t)(frames->at + frames->len - first) * sizeof(*first));
}

static uint64_t spec_bit(const struct probe_span *span)
{
	return UINT64_C(1) << span->spec_index;
}

static void begin(const struct step *step, struct frames *frames, const struct action *action)
{
	struct probe_tally *tally = &step->pairing->tallies[action->span->spec_index];
	struct frame *frame = frames_push(frames);
	const struct hit *hit = step->hit;

	*frame = (struct frame){
		.key = { action->span, action->span->spec->is_async ? 0 : ++step->pairing->serial,
			 hit_value(hit, action) },
		.start = hit->origin.time,
		.stack_pointer = hit->stack_pointer,
		.traps = step->thread->traps,
		.is_muted = frames->len > MAX_PROBE_DEPTH,
		.return_address = hit->return_address,
	};
	tally->begins++;
	tally->too_deep += frame->is_muted;
	if (!frame->is_muted)
		hit_write_begin(step->pairing->out, hit, action, &frame->key);
}

/* Without an action, the thread has left the span unseen. */
static void end(const struct step *step, const struct frame *frame, const struct action *action)
{
	struct probe_tally *tally = &step->pairing->tallies[frame->key.span->spec_index];
	const uint16_t flags =
		(frame->start <= step->pairing->lost_until ? MARKER_FLAG_DAMAGED : 0) |
		(action ? 0 : MARKER_FLAG_UNENDED);

	if (!frame->is_muted)
		hit_write_end(step->pairing->out, step->hit, action, &frame->key, flags);
	if (!action)
		step->thread->settled |= spec_bit(frame->key.span);
	if (!flags) {
		tally->complete++;
		tally->traps_per_ns += (double)(step->thread->traps - frame->traps) /
				       (double)MAX(step->hit->origin.time - frame->start, 1);
	}
}

/* A new serial keeps a reader from pairing this end with another begin of its name. */
static void end_without_begin(const struct step *step, const struct action *action)
{
	struct pairing *pairing = step->pairing;
	const struct instance_key key = { action->span, ++pairing->serial, 0 };
	const bool is_early =
		pairing->was_running && !(step->thread->settled & spec_bit(action->span));

	if (action->span->spec->is_async)
		return;
	hit_write_end(pairing->out, step->hit, NULL, &key,
		      pairing->lost_until ? MARKER_FLAG_DAMAGED :
		      is_early		  ? MARKER_FLAG_EARLY :
					    0);
}

/* Calls of functions */

static bool is_higher(uint64_t stack_pointer, uint64_t than)
{
	return stack_pointer > than && stack_pointer - than < STACK_REACH;
}

static void abandon_calls_above(const struct step *step, unsigned int depth)
{
	struct frames *calls = &step->thread->calls;

	while (calls->len > depth)
		end(step, &calls->at[--calls->len], NULL);
}

/*
 * A hit from higher in the stack, or a new call in the same place, shows that a call is over. After
 * an indirect jump so does a hit from lower down, since a switch without a frame seldom calls.
 */
static void abandon_left_calls(const struct step *step)
{
	const struct frames *calls = &step->thread->calls;
	const struct hit *hit = step->hit;

	for (const struct frame *top; (top = frames_top(calls));) {
		const bool is_replaced = hit->probe->is_entry &&
					 top->stack_pointer == hit->stack_pointer &&
					 top->jumped_to != hit->probe->offset;
		const bool has_jumped_away =
			top->may_have_left && top->stack_pointer != hit->stack_pointer;

		if (!is_replaced && !has_jumped_away &&
		    !is_higher(hit->stack_pointer, top->stack_pointer))
			return;
		abandon_calls_above(step, calls->len - 1);
	}
}

/* Returns the innermost call outside `below` (or with NULL, of all) that has the hit's stack pointer. */
static struct frame *call_here(const struct step *step, struct frame *below)
{
	const struct frames *calls = &step->thread->calls;
	const uint64_t here = step->hit->stack_pointer;

	for (unsigned int i = below ? (unsigned int)(below - calls->at) : calls->len; i-- > 0;) {
		if (calls->at[i].stack_pointer == here)
			return &calls->at[i];
		if (is_higher(calls->at[i].stack_pointer, here))
			break;
	}
	return NULL;
}

static struct frame *call_of(const struct step *step, const struct action *action)
{
	struct frame *call = call_here(step, NULL);

	while (call && call->key.span != action->span)
		call = call_here(step, call);
	return call;
}

static struct entry *entry_here(const struct step *step)
{
	const uint64_t key = step->hit->stack_pointer + ((uint64_t)step->thread->pid << 32);

	return &step->pairing->entries[hash_number(key) >> (32 - ENTRY_BITS)];
}

/* A fiber can return on another thread, call again there, and come back to this one to return. */
static bool was_entered_elsewhere(const struct step *step)
{
	const struct entry *entry = entry_here(step);

	return entry->stack_pointer == step->hit->stack_pointer &&
	       entry->pid == step->thread->pid && entry->tid != step->thread->tid;
}

/* A jump back to the entry is a loop, or recursion that the compiler has made into one. */
static void enter(const struct step *step, const struct action *action)
{
	if (call_of(step, action))
		return;
	*entry_here(step) =
		(struct entry){ step->hit->stack_pointer, step->thread->pid, step->thread->tid };
	begin(step, &step->thread->calls, action);
}

static void forget_jumps(const struct step *step)
{
	for (struct frame *call = call_here(step, NULL); call; call = call_here(step, call))
		call->jumped_to = 0;
}

/* The code that a tail call leads to has other callers, whose return addresses differ. */
static void follow_jump(const struct step *step, const struct action *action)
{
	struct frame *call = call_of(step, action);

	if (!call)
		return;
	call->may_have_left = action->kind == ACTION_MAY_LEAVE;
	if (call->may_have_left || call->return_address != step->hit->return_address)
		return;
	if (action->kind == ACTION_TAIL_CALL) {
		call->tail_calls++;
		call->jumped_to = action->target;
		call->jumped_at = step->thread->traps;
	} else if (call->jumped_to && call->jumped_at + 1 == step->thread->traps) {
		call->tail_calls--;
		call->jumped_to = 0;
	}
}

static const struct action *exit_of(const struct frame *call, const struct action *exits,
				    const struct action *end_of_exits)
{
	for (; exits < end_of_exits; exits++)
		if (exits->span == call->key.span)
			return exits;
	return NULL;
}

static bool is_return_of(const struct step *step, const struct frame *call,
			 const struct action *action)
{
	if (action->kind == ACTION_LEAVE || was_entered_elsewhere(step))
		return false;
	return action->kind == ACTION_RETURN ||
	       (call->tail_calls && call->return_address == step->hit->return_address);
}

/* After tail calls, one return ends several calls. The innermost goes first. */
static void leave_calls(const struct step *step, const struct action *exits,
			const struct action *end_of_exits)
{
	struct frames *calls = &step->thread->calls;

	for (const struct action *action = exits; action < end_of_exits; action++)
		if (action->kind == ACTION_RETURN && !call_of(step, action))
			end_without_begin(step, action);
	for (struct frame *call = call_here(step, NULL); call; call = call_here(step, call)) {
		const struct action *action = exit_of(call, exits, end_of_exits);

		if (!action)
			continue;
		abandon_calls_above(step, (unsigned int)(call - calls->at) + 1);
		end(step, call, is_return_of(step, call, action) ? action : NULL);
		calls->len--;
	}
}

/* Pairs of points */

/* Begins that never end, as after an error in PostgreSQL, are left for a reader to flag. */
static void begin_pair(const struct step *step, const struct action *action)
{
	struct frames *pairs = &step->thread->pairs;

	if (pairs->len == MAX_PROBE_DEPTH)
		frames_remove(pairs, pairs->at, MAX_PROBE_DEPTH / 2);
	step->thread->settled |= spec_bit(action->span);
	begin(step, pairs, action);
}

static struct frame *pair_of(const struct step *step, const struct action *action,
			     const struct frame *below)
{
	const struct frames *pairs = &step->thread->pairs;
	const unsigned int lowest = pairs->len - MIN(pairs->len, MAX_PAIR_SEARCH);

	for (unsigned int i = below ? (unsigned int)(below - pairs->at) : pairs->len; i-- > lowest;)
		if (pairs->at[i].key.span == action->span)
			return &pairs->at[i];
	return NULL;
}

/*
 * Both ends of a pair are usually in one function. If so, an end from higher in the stack than the
 * innermost begin belongs to an outer begin, and an exception has skipped the inner ends.
 */
static void end_pair(const struct step *step, const struct action *action)
{
	struct frame *inner = pair_of(step, action, NULL), *own = inner;
	const uint64_t here = step->hit->stack_pointer;

	if (!inner) {
		end_without_begin(step, action);
		return;
	}
	while (own && !action->span->ends_in_other_frame && is_higher(here, own->stack_pointer))
		own = pair_of(step, action, own);
	if (!own || own->stack_pointer != here) {
		action->span->ends_in_other_frame = true;
		own = inner;
	}
	for (; inner != own; inner = pair_of(step, action, NULL)) {
		end(step, inner, NULL);
		frames_remove(&step->thread->pairs, inner, 1);
	}
	end(step, own, action);
	frames_remove(&step->thread->pairs, own, 1);
}

static guint async_hash(const void *data)
{
	const struct open_async *async = data;

	return hash_u64(&async->id) ^ async->pid;
}

static gboolean async_equal(const void *left, const void *right)
{
	const struct open_async *a = left, *b = right;

	return a->id == b->id && a->pid == b->pid && a->span == b->span;
}

/* A reader pairs these by their ids. Their begins are remembered only to tell damage. */
static void take_async(const struct step *step, const struct action *action)
{
	const struct hit *hit = step->hit;
	const struct instance_key key = { action->span, 0, hit_value(hit, action) };
	const struct open_async async = { key.span, key.value, hit->origin.pid, hit->origin.time };
	struct pairing *pairing = step->pairing;
	const struct open_async *open;

	if (action->kind == ACTION_BEGIN) {
		if (g_hash_table_size(pairing->asyncs) == MAX_OPEN_ASYNCS)
			g_hash_table_remove_all(pairing->asyncs);
		g_hash_table_add(pairing->asyncs, g_memdup2(&async, sizeof(async)));
		pairing->tallies[key.span->spec_index].begins++;
		hit_write_begin(pairing->out, hit, action, &key);
		return;
	}
	open = g_hash_table_lookup(pairing->asyncs, &async);
	if (pairing->lost_until && (!open || open->start <= pairing->lost_until))
		hit_write_end(pairing->out, hit, action, &key, MARKER_FLAG_DAMAGED);
	else
		hit_write_end(pairing->out, hit, action, &key,
			      !open && pairing->was_running ? MARKER_FLAG_EARLY : 0);
	g_hash_table_remove(pairing->asyncs, &async);
}

/* Threads */

static void thread_free(void *data)
{
	struct thread *thread = data;

	g_free(thread->calls.at);
	g_free(thread->pairs.at);
	g_free(thread);
}

/* A thread's last hits may still be on their way, so it must be missing twice. */
static gboolean is_gone(void *key G_GNUC_UNUSED, void *data, void *context G_GNUC_UNUSED)
{
	struct thread *thread = data;
	const bool seemed_gone = thread->seemed_gone;

	if (!thread->calls.len && !thread->pairs.len)
		return true;
	thread->seemed_gone = thread->tid && !procfs_process_of((pid_t)thread->tid);
	return seemed_gone && thread->seemed_gone;
}

static struct thread *thread_of(struct pairing *pairing, const struct marker_origin *origin)
{
	/* Each CPU has an idle task, and all have tid 0. */
	void *key = GUINT_TO_POINTER(origin->tid ? origin->tid : ~origin->cpu);
	struct thread *thread = pairing->last_thread;

	if (thread && origin->tid && thread->tid == origin->tid)
		return thread;
	thread = g_hash_table_lookup(pairing->threads, key);
	if (!thread && g_hash_table_size(pairing->threads) >= pairing->sweep_at) {
		g_hash_table_foreach_remove(pairing->threads, is_gone, NULL);
		pairing->sweep_at = g_hash_table_size(pairing->threads) * 5 / 4 + FIRST_SWEEP;
	}
	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->tid = origin->tid;
		g_hash_table_insert(pairing->threads, key, thread);
	}
	thread->pid = origin->pid;
	pairing->last_thread = thread;
	return thread;
}

static void pass_gaps(struct pairing *pairing, uint64_t now)
{
	while (pairing->gaps->len) {
		const struct gap *next =
			array_at(struct gap, pairing->gaps, pairing->gaps->len - 1);

		if (next->from >= now)
			return;
		pairing->lost_until = MAX(pairing->lost_until, next->until);
		g_array_set_size(pairing->gaps, pairing->gaps->len - 1);
	}
}

static void take_action(const struct step *step, const struct action *action)
{
	switch (action->kind) {
	case ACTION_ENTER:
		enter(step, action);
		break;
	case ACTION_BEGIN:
	case ACTION_END:
		if (action->span->spec->is_async)
			take_async(step, action);
		else if (action->kind == ACTION_BEGIN)
			begin_pair(step, action);
		else
			end_pair(step, action);
		break;
	case ACTION_MARK:
		step->pairing->tallies[action->span->spec_index].begins++;
		hit_write_mark(step->pairing->out, step->hit, action);
		break;
	case ACTION_TAIL_ENTRY:
		/* Every entry has had its effect, through probe->is_entry. */
		break;
	default:
		follow_jump(step, action);
	}
}

void pairing_take(struct pairing *pairing, const struct hit *hit)
{
	const struct step step = { pairing, thread_of(pairing, &hit->origin), hit };
	const struct action *action = array_at(struct action, hit->probe->actions, 0);
	const struct action *last = action + hit->probe->actions->len;

	pass_gaps(pairing, hit->origin.time);
	if (hit->stack_pointer) {
		step.thread->traps++;
		abandon_left_calls(&step);
	}
	if (hit->probe->is_entry)
		forget_jumps(&step);
	for (; action < last && action->kind < ACTION_LEAVE; action++)
		take_action(&step, action);
	if (action < last)
		leave_calls(&step, action, last);
}

static int gap_compare(const void *left, const void *right)
{
	return COMPARE(((const struct gap *)right)->from, ((const struct gap *)left)->from);
}

void pairing_see_loss(struct pairing *pairing, uint64_t from, uint64_t until)
{
	g_array_append_vals(pairing->gaps, &(struct gap){ from, until }, 1);
	g_array_sort(pairing->gaps, gap_compare);
}

const struct probe_tally *pairing_tally(const struct pairing *pairing, unsigned int spec_index)
{
	return &pairing->tallies[spec_index];
}

struct pairing *pairing_new(struct marker_writer *out, bool was_running)
{
	struct pairing *pairing = g_new(struct pairing, 1);

	*pairing = (struct pairing){
		.out = out,
		.was_running = was_running,
		.threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free),
		.sweep_at = FIRST_SWEEP,
		.asyncs = g_hash_table_new_full(async_hash, async_equal, g_free, NULL),
		.gaps = array_of(struct gap),
		.entries = g_new0(struct entry, 1 << ENTRY_BITS),
	};
	return pairing;
}

void pairing_free(struct pairing *pairing)
{
	g_hash_table_unref(pairing->threads);
	g_hash_table_unref(pairing->asyncs);
	g_array_unref(pairing->gaps);
	g_free(pairing->entries);
	g_free(pairing);
}
