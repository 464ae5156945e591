// SPDX-License-Identifier: MIT
#include "device.h"
#include "dispatch.h"

/* Sends a call past the inline check: before set-up, and while either transport may want it. */
static const uint32_t always = 1;

const uint32_t *perf_marker_listeners = &always;
struct transports perfmark_transports;
THREAD_LOCAL uint32_t perfmark_last_seq;

/* Before the program can clear its environment, change its root or give up its user. */
static __attribute__((constructor)) void find_recorder(void)
{
	if (perfmark_recorder_find())
		perfmark_ring_init();
}

/* Racing callers all store the same values, since both set-ups have one winner. */
bool perfmark_transports_update(void)
{
	const uint32_t *kernel = perfmark_device_listeners();

	find_recorder();
	__atomic_store_n(&perfmark_transports.kernel, kernel, __ATOMIC_RELAXED);
	__atomic_store_n(&perfmark_transports.recorder, perfmark_recorder_find(), __ATOMIC_RELEASE);
	if (recorder_listening())
		return true;

	/* A recording over rings never starts again, so from here on only the kernel matters. */
	__atomic_store_n(&perf_marker_listeners, kernel, __ATOMIC_RELEASE);
	return kernel_listening();
}

int perfmark_dispatch_slowly(struct perfmark_marker marker, const char *text, uintptr_t frame)
{
	const struct recorder *recorder = recorder_listening();
	const int ring_err =
		recorder ? perfmark_ring_emit_slowly(recorder, &marker, text, frame) : 0;
	int kernel_err = 0;

	if (kernel_listening()) {
		marker.size = sizeof(marker);
		marker.text = (uintptr_t)text;
		kernel_err = perfmark_device_emit(&marker);
	}
	return ring_err ? ring_err : kernel_err;
}
