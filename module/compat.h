/* SPDX-License-Identifier: GPL-2.0 */
/* The only file that tests the kernel's version. The others use the newest API. */
#ifndef PERFMARK_COMPAT_H
#define PERFMARK_COMPAT_H

#include <linux/mm.h>
#include <linux/version.h>

#if !defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_EVENT_TRACING)
#error "perfmark needs a kernel with CONFIG_PERF_EVENTS and CONFIG_EVENT_TRACING"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "perfmark needs Linux 6.1 or later"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
#define vm_flags_clear(vma, flags) ((vma)->vm_flags &= ~(flags))
#endif

#endif
