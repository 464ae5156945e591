// SPDX-License-Identifier: GPL-2.0
#include "analysis/observer.h"

void pass_deliver(struct pass *pass, struct instance *instance)
{
	instance->is_finished = true;
	instance->has_lost_records |=
		instance->kind != SPAN_COMPLETE && pass->lost_until > instance->start;
	instance->has_states &= !instance->has_lost_records && !instance->status;
	instance->has_counts &= !instance->status;
	for (const struct observer *each = pass->observers; each < pass->end; each++)
		if (each->instance && !pass->error &&
		    (instance->is_admitted || each->needs & NEED_UNFILTERED))
			pass->error = each->instance(each->context, instance);
	costs_clear(&instance->costs);
	instance_unref(instance);
}

void pass_add_child(const struct pass *pass, struct instance *around, const struct instance *child,
		    bool is_direct)
{
	if (!around || around->is_finished)
		return;

	if (is_direct)
		instance_add_child(around, child);
	if (pass->needs & NEED_CONTENTS && !child->status && !child->recursion)
		costs_add(&around->costs, (struct cost){ COST_CHILD, child->name, NULL, 1,
							 pass->needs & NEED_UNPREEMPTED ?
								 instance_unpreempted(child) :
								 instance_duration(child) });
}
