// SPDX-License-Identifier: GPL-2.0
#include "analysis/slow/suspects.h"
#include "base/array.h"

/* The baseline of a thread is the same for every kind of blame, and is kept under none. */
#define BASELINE BLAME_KIND_COUNT

struct tally {
	struct suspects *suspects;
	struct stacks *stacks;
	struct history *history;
	GArray *shares; /* NULL for a normal instance */
};

static struct key key_of(enum blame_kind kind, enum waker_kind source, const struct name *comm,
			 enum aspect aspect, const void *what)
{
	return KEY(comm, what, GUINT_TO_POINTER(kind << 16 | source << 8 | aspect));
}

static struct suspect *suspect_get(struct suspects *suspects, const struct blame *blame,
				   enum aspect aspect, const void *what)
{
	const enum waker_kind source = blame->kind == BLAME_SOURCE ? blame->source : WAKER_UNKNOWN;
	const struct name *comm = blame->thread ? blame->thread->comm : NULL;
	struct suspect *suspect;

	if (!suspects->all.all)
		intern_set_init(&suspects->all, sizeof(struct suspect), g_free);
	suspect = intern_set_get(&suspects->all, key_of(blame->kind, source, comm, aspect, what));
	if (suspect->total)
		return suspect;

	suspect->kind = blame->kind;
	suspect->source = source;
	suspect->comm = comm;
	suspect->aspect = aspect;
	suspect->what = what;
	suspect->total = intern_set_find(&suspects->all,
					 key_of(blame->kind, source, comm, ASPECT_TOTAL, NULL));
	return suspect;
}

void suspects_release(struct suspects *suspects)
{
	intern_set_release(&suspects->all);
}

/* A recursive function or span counts once for each mark. */
static struct suspect *add(const struct tally *tally, const struct blame *blame, enum aspect aspect,
			   const void *what)
{
	struct suspect *suspect = suspect_get(tally->suspects, blame, aspect, what);
	GArray *shares = tally->shares;

	if (suspect->last_mark == tally->suspects->mark)
		return suspect;
	suspect->last_mark = tally->suspects->mark;
	if (!shares) {
		suspect->seen_in++;
		return suspect;
	}
	if (suspect->slot >= shares->len ||
	    array_at(struct share, shares, suspect->slot)->suspect != suspect) {
		suspect->slot = shares->len;
		g_array_append_vals(shares, &(struct share){ .suspect = suspect }, 1);
	}
	array_at(struct share, shares, suspect->slot)->ns += blame->ns;
	return suspect;
}

static bool stack_has(const struct stack *stack, const struct function *function)
{
	while (stack && stack->function != function)
		stack = stack->caller;
	return stack;
}

static bool spans_have(const struct call_path *spans, const struct name *name)
{
	while (spans && spans->label != name)
		spans = spans->caller;
	return spans;
}

/* An inlined function ranks just outside its host, as it does among causes. */
static void add_functions(const struct tally *tally, const struct blame *blame)
{
	unsigned int depth = 0;

	for (const struct stack *frame = blame->stack; frame; frame = frame->caller)
		depth += frame->is_inlined ? 0 : 2;
	for (const struct stack *frame = blame->stack; frame; frame = frame->caller) {
		if (!stack_has(blame->next_stack, frame->function))
			add(tally, blame, ASPECT_FUNCTION, frame->function)->depth =
				depth - frame->is_inlined;
		depth -= frame->is_inlined ? 0 : 2;
	}
}

static void add_spans(const struct tally *tally, const struct blame *blame)
{
	unsigned int depth = 0;

	for (const struct call_path *span = blame->spans; span; span = span->caller)
		depth++;
	for (const struct call_path *span = blame->spans; span; span = span->caller, depth--)
		if (!spans_have(blame->next_spans, span->label))
			add(tally, blame, ASPECT_SPAN, span->label)->depth = depth;
}

/* A text without a kind stands for itself. Ids and names are seldom several words. */
static void add_labels(const struct tally *tally, const struct blame *blame, enum span_role role)
{
	struct label labels[MAX_CHAIN_LABELS];
	const unsigned int count = label_chain_read(blame->roles[role].labels, labels);

	for (struct label *label = labels; label < labels + count; label++) {
		add(tally, blame, ASPECT_LABEL + role, history_chain(tally->history, *label, NULL));
		label->text = label_kind(tally->suspects->label_kinds, label->text) ?: label->text;
		add(tally, blame, ASPECT_LABEL_KIND + role,
		    history_chain(tally->history, *label, NULL))
			->is_statement = role != SPAN_WAKING && strchr(label->text->text, ' ');
	}
}

static void take_slow(void *context, const struct blame *blame)
{
	const struct tally *tally = context;

	tally->suspects->mark++;
	if (blame->is_sample) {
		suspect_get(tally->suspects, blame, ASPECT_TOTAL, NULL);
		add(tally, blame, ASPECT_SAMPLED, NULL);
		add_functions(tally, blame);
		return;
	}

	add(tally, blame, ASPECT_TOTAL, NULL);
	if (!blame->thread)
		return;
	add(tally, blame, ASPECT_THREAD, GUINT_TO_POINTER(blame->thread->tid))->pid =
		blame->thread->pid;
	add(tally, blame, ASPECT_STATE, GUINT_TO_POINTER(blame->state));
	add_spans(tally, blame);
	for (enum span_role role = 0; role < SPAN_ROLE_COUNT; role++) {
		if (blame->roles[role].name && role != SPAN_DURING)
			add(tally, blame, ASPECT_ROLE + role, blame->roles[role].name);
		add_labels(tally, blame, role);
	}
	if (blame->state == SLICE_BLOCKED && blame->source > WAKER_THREAD)
		add(tally, blame, ASPECT_SOURCE, GUINT_TO_POINTER(blame->source));
	if (blame->stack)
		add(tally, blame, ASPECT_SITE,
		    stacks_abridge(tally->stacks, stack_skip_scheduler(blame->stack)));
}

static void take_normal(void *suspects, const struct blame *blame)
{
	suspect_get(suspects, blame, ASPECT_TOTAL, NULL)->normal_ns += blame->ns;
}

static void blame_instance(const struct suspects *suspects, const struct blamer *blamer,
			   const struct instance *instance)
{
	g_autoptr(GArray) waits = instance_waits(blamer->history, instance);

	array_for_each(const struct wait, wait, waits)
		if (wait->state != STATE_PREEMPTED || !suspects->ignores_preemption)
			blame_wait(blamer, instance, wait);
}

void suspects_probe(struct suspects *suspects, struct trace *trace, const struct instance *instance)
{
	const struct blamer blamer = { trace->history, .take = take_normal, suspects };

	suspects->probes++;
	blame_instance(suspects, &blamer, instance);
}

/* A preempted thread counts as at work, or on one CPU a busy thread would seem to rest. */
void suspects_probe_baseline(struct suspects *baseline, const struct trace *trace,
			     const struct instance *instance)
{
	const struct tally tally = { baseline, .history = trace->history };

	baseline->probes++;
	baseline->mark++;
	for (const GList *link = trace->history->runnable.head; link; link = link->next) {
		const struct thread_history *thread = link->data;
		const struct slice *slice = log_entry(&thread->slices, thread->slices.end - 1);
		const struct blame blame = { BASELINE, thread, .stack = thread->working_in,
					     .spans = slice->spans,
					     .roles[SPAN_DURING] = slice->latest };

		if (instance->kind == SPAN_SYNC && thread->tid == instance->tid)
			continue;
		suspect_get(baseline, &blame, ASPECT_TOTAL, NULL);
		add(&tally, &blame, ASPECT_THREAD, GUINT_TO_POINTER(thread->tid));
		add_functions(&tally, &blame);
		add_spans(&tally, &blame);
		if (slice->spans)
			add_labels(&tally, &blame, SPAN_DURING);
	}
}

GArray *suspects_blame(struct suspects *suspects, struct trace *trace,
		       const struct instance *instance, double sampled_ns)
{
	struct tally tally = { suspects, &trace->stacks, trace->history, array_of(struct share) };
	const struct blamer blamer = { trace->history,
				       trace->prescan.ns_per_unit,
				       trace->events.has_wakeups,
				       true,
				       take_slow,
				       &tally };
	/* A stolen CPU takes no samples, so steal time explains only the time that has none. */
	const struct blame steal = {
		BLAME_STEAL, .ns = MIN((double)instance_steal_ns(trace->history, instance),
				       (double)instance->state_ns[STATE_ON_CPU] - sampled_ns)
	};

	blame_instance(suspects, &blamer, instance);
	if (steal.ns > 0)
		take_slow(&tally, &steal);
	return tally.shares;
}

double suspect_baseline(const struct suspects *suspects, const struct suspect *suspect)
{
	const struct suspects *baseline = suspects->baseline;
	const struct key key =
		key_of(BASELINE, WAKER_UNKNOWN, suspect->comm, suspect->aspect, suspect->what);
	const struct suspect *seen =
		baseline->all.all ? intern_set_find(&baseline->all, key) : NULL;

	if (!baseline->probes)
		return 1;
	return seen ? (double)seen->seen_in / (double)baseline->probes : 0;
}
