// SPDX-License-Identifier: MIT
#include <errno.h>

#include "dispatch.h"
#include "gate.h"
#include "gate_sampler.h"

/* Makes every call pass the inline check: before set-up, and while rings or gates are active. */
static const uint32_t always = 1;
static const uint32_t never;

const uint32_t *perf_marker_listeners = &always;
struct transports perfmark_transports = { .kernel = &never, .send = perfmark_device_emit };
THREAD_LOCAL uint32_t perfmark_last_seq;

static int send_to_both(const struct recorder *recorder, bool to_kernel,
			const struct perfmark_marker *marker, const char *text, uintptr_t frame)
{
	const int ring_err =
		recorder ? perfmark_ring_emit_slowly(recorder, marker, text, frame) : 0;
	const int kernel_err = to_kernel ? perfmark_device_emit(marker) : 0;

	return ring_err ? ring_err : kernel_err;
}

static void gates_end(void)
{
	const int saved_errno = errno;

	perfmark_sampler_release();
	perfmark_transports_update();
	errno = saved_errno;
}

static int send_through_gates(const struct perfmark_marker *marker)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the ABI has pointers as numbers. */
	const char *text = (const char *)(uintptr_t)marker->text;
	const struct gate_client *client = perfmark_gate_client_find();
	const uint32_t *kernel = perfmark_device_listeners();
	unsigned int actions = 0;
	int err;

	if (gate_client_is_recording(client))
		actions = perfmark_gates_close(client, marker, text);
	else
		gates_end();
	err = send_to_both(recorder_listening(),
			   kernel && __atomic_load_n(kernel, __ATOMIC_RELAXED), marker, text,
			   (uintptr_t)__builtin_frame_address(0));
	if (actions)
		perfmark_gates_open(client, actions);
	return err;
}

/* Gates look like a kernel listener. That diverts every marker, and costs nothing without gates. */
static const uint32_t *kernel_listeners(void)
{
	const struct gate_client *client = perfmark_gate_client_find();
	const uint32_t *kernel = perfmark_device_listeners();

	if (!client || !gate_client_is_recording(client))
		return kernel;

	if (gate_rules_actions(&client->rules) & GATE_SPAN)
		perfmark_sampler_init();
	__atomic_store_n(&perfmark_transports.send, send_through_gates, __ATOMIC_RELEASE);
	return &always;
}

/*
 * Racing callers all store the same values, since each set-up has one winner. A stale value can win
 * only while gates end, and the next marker fixes that.
 */
bool perfmark_transports_update(void)
{
	const struct recorder *recorder = perfmark_recorder_find();
	const uint32_t *kernel = kernel_listeners();

	if (kernel)
		__atomic_store_n(&perfmark_transports.kernel, kernel, __ATOMIC_RELEASE);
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
	if (__atomic_load_n(&perfmark_transports.send, __ATOMIC_RELAXED) == send_through_gates)
		return send_through_gates(marker);
	return send_to_both(recorder, kernel_listening(), marker, text, frame);
}
