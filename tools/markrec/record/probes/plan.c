// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "base/hash.h"
#include "proto/utf8.h"
#include "record/probes/plan.h"
#include "record/probes/tracepoint_fields.h"
#include "record/probes/uprobe_fields.h"

struct planner {
	struct plan *plan;
	const struct record_options *options;
	const struct target *target;
	GHashTable *uprobes; /* a set of struct probe, by binary and offset */
	const struct probe_spec *spec;
	unsigned int spec_index;
};

static guint uprobe_hash(const void *probe)
{
	return hash_number(((const struct probe *)probe)->offset);
}

static gboolean uprobe_equal(const void *left, const void *right)
{
	const struct probe *a = left, *b = right;

	return a->binary == b->binary && a->offset == b->offset;
}

static void action_clear(void *action)
{
	g_array_unref(((struct action *)action)->fields);
}

static struct probe *probe_new(GPtrArray *probes)
{
	struct probe *probe = g_new0(struct probe, 1);

	probe->actions = array_of(struct action);
	g_array_set_clear_func(probe->actions, action_clear);
	probe->fetches = g_string_new(NULL);
	probe->types = g_string_new(NULL);
	probe->fetched_size = sizeof(struct uprobe_head);
	g_ptr_array_add(probes, probe);
	return probe;
}

static void probe_free(void *data)
{
	struct probe *probe = data;

	g_array_unref(probe->actions);
	g_string_free(probe->fetches, TRUE);
	g_string_free(probe->types, TRUE);
	g_free(probe->tracepoint);
	g_free(probe);
}

static void span_free(void *span)
{
	g_free(((struct probe_span *)span)->name);
	g_free(span);
}

static struct probe_span *span_new(const struct planner *planner, const char *own_name)
{
	const char *name = planner->spec->name ? planner->spec->name : own_name;
	const size_t len = strlen(name) > PERFMARK_TEXT_MAX ? utf8_cut(name) : strlen(name);
	const struct probe_span span = { planner->spec, planner->spec_index, g_strndup(name, len),
					 .name_len = len };
	struct probe_span *copy = g_memdup2(&span, sizeof(span));

	g_ptr_array_add(planner->plan->spans, copy);
	return copy;
}

static struct action *add_action(struct probe *probe, enum action_kind kind,
				 struct probe_span *span)
{
	const struct action action = { kind, span, .fields = array_of(struct field) };

	g_array_append_val(probe->actions, action);
	return array_at(struct action, probe->actions, probe->actions->len - 1);
}

/* One uprobe serves all that an instruction means: the order of several would be the kernel's. */
static struct probe *uprobe_at(const struct planner *planner, struct binary *binary,
			       const struct site *site)
{
	const struct probe key = { .binary = binary, .offset = site->offset };
	struct probe *probe = g_hash_table_lookup(planner->uprobes, &key);

	if (!probe) {
		probe = probe_new(planner->plan->uprobes);
		probe->binary = binary;
		probe->offset = site->offset;
		g_hash_table_add(planner->uprobes, probe);
	}
	probe->semaphore = probe->semaphore ?: site->semaphore;
	probe->is_entry |= site->role == SITE_ENTRY || site->role == SITE_TAIL_ENTRY;
	return probe;
}

static int find_targets(const struct planner *planner, const struct probe_point *point,
			GPtrArray *targets)
{
	const struct probe_spec *spec = planner->spec;
	struct plan *plan = planner->plan;
	int err;

	if (!plan->binaries && planner->target->kind == TARGET_COMMAND) {
		plan->binaries = binaries_of_command(planner->options->command[0]);
	} else if (!plan->binaries) {
		g_autoptr(GArray) pids = target_processes(planner->target);

		plan->binaries = binaries_of_processes(pids);
	}
	if (!plan->binaries)
		return -ENOENT;
	if (point->kind == POINT_USDT)
		err = sites_find_usdt(plan->binaries, point->name, spec->file, targets);
	else
		err = sites_find_functions(plan->binaries, point->name, spec->file,
					   spec->shape == SHAPE_CALL, targets);
	if (err == -ENOENT && !spec->file)
		suggest("adding @PATH, if it is in a library that is loaded later, or in a program that this one starts");
	return err;
}

static int add_call(const struct planner *planner, const struct probe_target *target)
{
	static const enum action_kind kinds[] = {
		[SITE_FALL_THROUGH] = ACTION_FALL_THROUGH,
		[SITE_ENTRY] = ACTION_ENTER,
		[SITE_TAIL_ENTRY] = ACTION_TAIL_ENTRY,
		[SITE_TAIL_CALL] = ACTION_TAIL_CALL,
		[SITE_MAY_LEAVE] = ACTION_MAY_LEAVE,
		[SITE_LEAVE] = ACTION_LEAVE,
		[SITE_RETURN] = ACTION_RETURN,
		[SITE_TAIL_RETURN] = ACTION_TAIL_RETURN,
	};
	struct probe_span *span = span_new(planner, target->name);
	int err = 0;

	array_for_each(const struct site, site, target->sites)
		span->has_tail_calls |= site->role == SITE_TAIL_CALL;
	array_for_each(const struct site, site, target->sites) {
		struct probe *probe = uprobe_at(planner, target->binary, site);
		struct action *action = add_action(probe, kinds[site->role], span);

		action->target = site->target;
		probe->needs_return_address |= span->has_tail_calls;
		err = err ?: uprobe_add_fields(probe, action, target, site);
	}
	return err;
}

/* Without a span, each target gets its own. */
static int add_uprobe_point(const struct planner *planner, const struct probe_point *point,
			    enum action_kind kind, struct probe_span *span)
{
	g_autoptr(GPtrArray) targets = g_ptr_array_new();
	int err = find_targets(planner, point, targets);

	pointers_for_each(const struct probe_target, target, targets) {
		struct probe_span *own;

		if (err || kind == ACTION_ENTER) {
			err = err ?: add_call(planner, target);
			continue;
		}
		own = span ? span : span_new(planner, target->name);
		array_for_each(const struct site, site, target->sites) {
			struct probe *probe = uprobe_at(planner, target->binary, site);

			err = err   ?:
				      uprobe_add_fields(probe, add_action(probe, kind, own), target,
							site);
		}
	}
	return err;
}

static struct probe *tracepoint_named(const struct plan *plan, const char *name)
{
	struct probe *fresh;

	pointers_for_each(struct probe, probe, plan->tracepoints)
		if (!strcmp(probe->tracepoint, name))
			return probe;
	fresh = probe_new(plan->tracepoints);
	fresh->tracepoint = g_strdup(name);
	return fresh;
}

static int add_point(const struct planner *planner, enum probe_side side, enum action_kind kind,
		     struct probe_span *span)
{
	const struct probe_point *point = &planner->spec->points[side];
	g_auto(GStrv) names = NULL;
	int err;

	if (point->kind != POINT_TRACEPOINT)
		return add_uprobe_point(planner, point, kind, span);

	err = tracepoints_find(planner->spec, point->name, &names);
	for (char **name = names; !err && *name; name++) {
		struct probe *probe = tracepoint_named(planner->plan, *name);
		struct probe_span *own = span ? span : span_new(planner, strchr(*name, ':') + 1);

		err = tracepoint_add_fields(probe, add_action(probe, kind, own));
	}
	return err;
}

static int add_spec(const struct planner *planner)
{
	const struct probe_spec *spec = planner->spec;
	struct probe_span *span;

	if (spec->shape != SHAPE_PAIR)
		return add_point(planner, SIDE_BEGIN,
				 spec->shape == SHAPE_MARK ? ACTION_MARK : ACTION_ENTER, NULL);
	/* A pair always has a name in its spec. */
	span = span_new(planner, "");
	return add_point(planner, SIDE_BEGIN, ACTION_BEGIN, span) ?:
		       add_point(planner, SIDE_END, ACTION_END, span);
}

/* Pairs that share both points end in the opposite order to their begins, and so nest. */
static int action_compare(const void *left, const void *right)
{
	const struct action *a = left, *b = right;

	if (a->kind == ACTION_END && b->kind == ACTION_END)
		return COMPARE(b->span->spec_index, a->span->spec_index);
	return COMPARE(a->kind, b->kind);
}

static bool begins_instance(const struct action *action)
{
	return action->kind == ACTION_BEGIN || action->kind == ACTION_ENTER ||
	       action->kind == ACTION_MARK;
}

/* Two options that begin one name in one place, as a glob and one of its names do, count it twice. */
static int order_actions(const struct probe *probe)
{
	g_array_sort(probe->actions, action_compare);
	array_for_each(const struct action, action, probe->actions) {
		const struct action *first = array_at(struct action, probe->actions, 0);

		for (; begins_instance(action) && first < action; first++) {
			if (first->kind != action->kind ||
			    first->span->spec == action->span->spec ||
			    strcmp(first->span->name, action->span->name) != 0)
				continue;
			note("cannot use %s with %s: %s would be counted twice",
			     action->span->spec->option, first->span->spec->option,
			     action->span->name);
			suggest("only one of them, or a NAME= of its own for one");
			return -EINVAL;
		}
	}
	return 0;
}

int plan_make(struct plan *plan, const struct record_options *options, const struct target *target)
{
	g_autoptr(GHashTable) uprobes = g_hash_table_new(uprobe_hash, uprobe_equal);
	struct planner planner = { plan, options, target, .uprobes = uprobes };
	int err = 0;

	*plan = (struct plan){
		.spans = g_ptr_array_new_with_free_func(span_free),
		.uprobes = g_ptr_array_new_with_free_func(probe_free),
		.tracepoints = g_ptr_array_new_with_free_func(probe_free),
	};
	for (; planner.spec_index < options->probes->len; planner.spec_index++) {
		planner.spec = g_ptr_array_index(options->probes, planner.spec_index);
		err = add_spec(&planner);
		if (err)
			return err;
		if (plan->uprobes->len > MAX_UPROBES) {
			note("cannot use %s: that makes %u uprobes, and the limit is %d",
			     planner.spec->option, plan->uprobes->len, MAX_UPROBES);
			suggest("a narrower glob");
			return -E2BIG;
		}
	}
	pointers_for_each(struct probe, probe, plan->uprobes)
		err = err ?: order_actions(probe);
	pointers_for_each(struct probe, probe, plan->tracepoints)
		err = err ?: order_actions(probe);
	return err;
}

void plan_release(struct plan *plan)
{
	g_ptr_array_unref(plan->spans);
	g_ptr_array_unref(plan->uprobes);
	g_ptr_array_unref(plan->tracepoints);
	g_clear_pointer(&plan->binaries, binaries_free);
}
