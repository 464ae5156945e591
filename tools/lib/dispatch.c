// SPDX-License-Identifier: MIT
#include "dispatch.h"

/* Sends a call past the inline check: before set-up, and while either transport may want it. */
static const uint32_t always = 1;
static const uint32_t never;

const uint32_t *perf_marker_listeners = &always;
struct transports perfmark_transports = { .kernel = &never };
THREAD_LOCAL uint32_t perfmark_last_seq;

/* Racing callers all store the same values, since both set-ups have one winner. */
bool perfmark_transports_update(void)
{
	const struct recorder *recorder = perfmark_recorder_find();
	const uint32_t *kernel = perfmark_device_listeners();

	if (kernel)
		__atomic_store_n(&perfmark_transports.kernel, kernel, __ATOMIC_RELAXED);
	if (recorder) {
		perfmark_ring_init();
		__atomic_store_n(&perfmark_transports.recorder, recorder, __ATOMIC_RELEASE);
	}
	if (recorder_listening())
		return true;

	/* A recording over rings never starts again, so from here on only the kernel matters. */
	if (kernel)
		__atomic_store_n(&perf_marker_listeners, kernel, __ATOMIC_RELEASE);
	return kernel_listening();
}

int perfmark_dispatch_slowly(const struct recorder *recorder, const struct perfmark_marker *marker,
			     const char *text, uintptr_t frame)
{
	const int ring_err = perfmark_ring_emit_slowly(recorder, marker, text, frame);
	const int kernel_err = kernel_listening() ? perfmark_device_emit(marker) : 0;

	return ring_err ? ring_err : kernel_err;
}
