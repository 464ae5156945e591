/* SPDX-License-Identifier: MIT */
/*
 * libperfmark. This header sends a marker to whichever transports have a listener.
 *
 * In: the calls of perfmark.h (api.c, printf.c), and markers for a parent (mark_parent.c).
 * Out: an ioctl on /dev/perfmark (device.c), an entry in a shared ring (ring.c), or both.
 * Called by: the profiled program, and "markrec mark".
 */
#ifndef PERFMARK_LIB_DISPATCH_H
#define PERFMARK_LIB_DISPATCH_H

#define PERFMARK_BUILDING_LIBRARY
#include "device.h"
#include "perfmark.h"
#include "proto/utf8.h"
#include "ring.h"

struct transports {
	const uint32_t *kernel; /* not 0 while the module has a listener, or there are gates */
	int (*send)(const struct perfmark_marker *marker); /* to the module, or through the gates */
	const uint32_t *recorder; /* see perfmark_recorder_word() */
};

extern struct transports perfmark_transports HIDDEN;
extern THREAD_LOCAL uint32_t perfmark_next_seq HIDDEN;

/* Finds the transports, and leaves the inline check open for the first marker. */
void perfmark_transports_set_up(void);

/* Does so too, and updates perf_marker_listeners. Returns whether there is a listener. */
bool perfmark_transports_update(void);

int perfmark_dispatch_slowly(const struct perfmark_marker *marker, const char *text,
			     uintptr_t frame);

ALWAYS_INLINE bool recorder_listening(void)
{
	return __atomic_load_n(__atomic_load_n(&perfmark_transports.recorder, __ATOMIC_ACQUIRE),
			       __ATOMIC_RELAXED) &
	       FUTEX_TID_MASK;
}

ALWAYS_INLINE bool kernel_listening(void)
{
	return __atomic_load_n(__atomic_load_n(&perfmark_transports.kernel, __ATOMIC_RELAXED),
			       __ATOMIC_RELAXED);
}

ALWAYS_INLINE bool listening(void)
{
	if (recorder_listening())
		return true;
	if (unlikely(__atomic_load_n(&perf_marker_listeners, __ATOMIC_ACQUIRE) !=
		     __atomic_load_n(&perfmark_transports.kernel, __ATOMIC_RELAXED)))
		return perfmark_transports_update();
	return kernel_listening();
}

/* One instruction, so that a signal handler cannot take the same number. */
ALWAYS_INLINE uint32_t next_seq(void)
{
#if defined(__x86_64__) || defined(__i386__)
	uint32_t step = 1;

	/* The builtin would add a lock prefix, which costs as much as the rest of a marker. */
	__asm__ __volatile__("xaddl %0, %1" : "+r"(step), "+m"(perfmark_next_seq));
	return step;
#else
	return __atomic_fetch_add(&perfmark_next_seq, 1, __ATOMIC_RELAXED);
#endif
}

/* The marker comes by value, and is built in memory only if the fast path fails. */
ALWAYS_INLINE int dispatch(struct perfmark_marker marker, const char *text)
{
	const uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
	struct ring *ring = NULL;
	struct perfmark_marker whole;

	marker.seq = next_seq();
	if (!unlikely(kernel_listening()))
		ring = ring_enter(arena_entry_size(payload_size(&marker)), frame);
	if (!unlikely(!ring)) {
		ring_append(ring, &marker, text);
		ring_leave(ring);
		return 0;
	}

	/* Field by field, or the compiler keeps the original in memory as well. */
	whole = (struct perfmark_marker){
		.size = sizeof(whole),
		.kind = marker.kind,
		.flags = marker.flags,
		.value = marker.value,
		.text = (uintptr_t)text,
		.text_len = marker.text_len,
		.seq = marker.seq,
		.caller = marker.caller,
		.start_ns = marker.start_ns,
		.end_ns = marker.end_ns,
	};
	if (recorder_listening())
		return perfmark_dispatch_slowly(&whole, text, frame);
	/* A plain load becomes part of the call. The pointer changes once, at set-up. */
	return kernel_listening() ? perfmark_transports.send(&whole) : 0;
}

/* Cuts the text to the limit, and dispatches the marker. */
ALWAYS_INLINE int submit(struct perfmark_marker marker, const char *text, size_t len)
{
	if (unlikely(len > PERFMARK_TEXT_MAX)) {
		len = utf8_cut(text);
		marker.flags |= PERFMARK_FLAG_TRUNCATED;
	}
	marker.text_len = (uint32_t)len;
	return dispatch(marker, text);
}

#endif
