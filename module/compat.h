/* SPDX-License-Identifier: GPL-2.0 */
/* The only file that tests the kernel's version. The others use the newest API. */
#ifndef PERFMARK_COMPAT_H
#define PERFMARK_COMPAT_H

#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/rcupdate.h>
#include <linux/version.h>

#if !defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_EVENT_TRACING)
#error "perfmark needs a kernel with CONFIG_PERF_EVENTS and CONFIG_EVENT_TRACING"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "perfmark needs Linux 6.1 or later"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
/*
 * A task's context points to the PMU of its first event until the task is next scheduled in, which
 * may be after the module has gone. So that first event must be one of the kernel's own.
 */
static inline int compat_create_task_context(const struct perf_event *event)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.disabled = 1,
	};
	struct task_struct *task = event->hw.target;
	struct perf_event *first;

	/* A child's context takes the PMU of its parent's. */
	if (!task || event->parent || READ_ONCE(task->perf_event_ctxp[perf_sw_context]))
		return 0;

	first = perf_event_create_kernel_counter(&attr, -1, task, NULL, NULL);
	return IS_ERR(first) ? PTR_ERR(first) : perf_event_release_kernel(first);
}

/*
 * A setuid exec can drop that context while the event is being opened, and perf then makes one with
 * our PMU after all. This does what scheduling would. After a failed open, only the task leads to it.
 */
static inline void compat_disown_task_context(const struct perf_event *event)
{
	struct pmu *builtin = raw_cpu_ptr(event->pmu->pmu_cpu_context)->ctx.pmu;
	struct task_struct *task = event->hw.target;
	struct perf_event_context *ctx;

	if (event->ctx)
		cmpxchg(&event->ctx->pmu, event->pmu, builtin);

	rcu_read_lock();
	ctx = task ? READ_ONCE(task->perf_event_ctxp[perf_sw_context]) : NULL;
	if (ctx)
		cmpxchg(&ctx->pmu, event->pmu, builtin);
	rcu_read_unlock();
}
#else
static inline int compat_create_task_context(const struct perf_event *event)
{
	return 0;
}

static inline void compat_disown_task_context(const struct perf_event *event)
{
}
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
#define vm_flags_clear(vma, flags) ((vma)->vm_flags &= ~(flags))
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
/* These refuse PERF_SAMPLE_READ with inherit, but do not swap a context that has work pending. */
#define COMPAT_SAMPLE_READ 0

/*
 * From add(), since an event has no context while it is initialised. Its group may move to another
 * context later, which leaves the first without swaps: slower, but never wrong.
 */
static inline void compat_forbid_context_swap(struct perf_event *event)
{
	if (event->hw.config_base != (unsigned long)event->ctx)
		local_inc(&event->ctx->nr_pending);
	event->hw.config_base = (unsigned long)event->ctx;
}

static inline void compat_allow_context_swap(struct perf_event *event)
{
	if (event->ctx && event->hw.config_base == (unsigned long)event->ctx)
		local_dec(&event->ctx->nr_pending);
}
#else
#define COMPAT_SAMPLE_READ PERF_SAMPLE_READ

static inline void compat_forbid_context_swap(struct perf_event *event)
{
}

static inline void compat_allow_context_swap(struct perf_event *event)
{
}
#endif

/* Waits for those that perf_pmu_unregister() forgets. */
static inline void compat_wait_for_pmu_users(void)
{
	/* One who has looked it up by type can be preempted before try_module_get(), but not sleep. */
	if (LINUX_VERSION_CODE < KERNEL_VERSION(6, 14, 0))
		synchronize_rcu_tasks();
	/* A context is freed in an RCU callback, which reads its PMU. */
	if (LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0))
		rcu_barrier();
}

#endif
