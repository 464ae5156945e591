// SPDX-License-Identifier: MIT
#include <errno.h>

#include "dispatch.h"
#include "gate.h"
#include "gate_sampler.h"
#include "recorder.h"

static const uint32_t always = 1;
static const uint32_t never;

static int send_to_kernel(const struct perfmark_marker *marker);

/*
 * Once the device has been looked for, this has only two values: the kernel's word, and
 * perfmark_device_always(). A recorder changes the first to the second by writing one byte.
 */
const uint32_t *perf_marker_listeners = &always;
struct transports perfmark_transports = { &never, send_to_kernel, &never };
THREAD_LOCAL uint32_t perfmark_next_seq = 1;

/* The program has closed the device, and cannot open it again. */
static __attribute__((cold)) int send_around_kernel(const struct perfmark_marker *marker, int err)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the ABI has pointers as numbers. */
	const char *text = (const char *)(uintptr_t)marker->text;

	if (!perfmark_recorder_stands_by())
		return perfmark_recorder_miss(err);
	return perfmark_ring_emit_slowly(marker, text, (uintptr_t)__builtin_frame_address(0));
}

static int send_to_kernel(const struct perfmark_marker *marker)
{
	const int err = perfmark_device_emit(marker);

	/* These are the module's verdicts on the marker itself. */
	if (!unlikely(err) || err == -EINVAL || err == -EFAULT || err == -E2BIG)
		return err;
	return send_around_kernel(marker, err);
}

static int send_to_recorder(const struct perfmark_marker *marker, const char *text, uintptr_t frame)
{
	struct arena arena;

	/* The recorder may have closed the arena, or have made or withdrawn an offer. */
	if (recorder_listening() && !perfmark_arena_get(&arena))
		perfmark_transports_update();
	return recorder_listening() ? perfmark_ring_emit_slowly(marker, text, frame) : 0;
}

static int send_to_both(bool to_kernel, const struct perfmark_marker *marker, const char *text,
			uintptr_t frame)
{
	const int ring_err = send_to_recorder(marker, text, frame);
	const int kernel_err = to_kernel ? send_to_kernel(marker) : 0;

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

	/* Gates keep the inline check open, so nothing else notices a new recorder. */
	if (!recorder_listening() && perfmark_recorder_word(perfmark_device_is_present(kernel)))
		perfmark_transports_update();
	if (gate_client_is_recording(client))
		actions = perfmark_gates_close(client, marker, text);
	else
		gates_end();
	err = send_to_both(kernel && __atomic_load_n(kernel, __ATOMIC_RELAXED), marker, text,
			   (uintptr_t)__builtin_frame_address(0));
	if (actions)
		perfmark_gates_open(client, actions);
	return err;
}

/* Gates look like a kernel listener. That diverts every marker, and costs nothing without gates. */
static bool gates_divert(void)
{
	const struct gate_client *client = perfmark_gate_client_find();

	if (!client || !gate_client_is_recording(client))
		return false;

	if (gate_rules_actions(&client->rules) & GATE_SPAN)
		perfmark_sampler_init();
	__atomic_store_n(&perfmark_transports.send, send_through_gates, __ATOMIC_RELEASE);
	return true;
}

/* Symbol interposition can give several copies of the library one pointer. It is its definer's. */
static void bell_publish(const uint32_t *device)
{
	const uint32_t *open = perfmark_device_always(device), *initial = &always;
	const uint8_t *from = (const uint8_t *)&device, *to = (const uint8_t *)&open;
	size_t byte = 0;

	while (byte < sizeof(device) - 1 && from[byte] == to[byte])
		byte++;
	if (!__atomic_compare_exchange_n(&perf_marker_listeners, &initial, open, false,
					 __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		return;
	__atomic_store_n(&perfmark_control.bell_value, to[byte], __ATOMIC_RELAXED);
	__atomic_store_n(&perfmark_control.bell, (uintptr_t)&perf_marker_listeners + byte,
			 __ATOMIC_RELEASE);
}

/* Returns the device's word, or NULL while a shortage of descriptors hides the device. */
static const uint32_t *transports_find(void)
{
	const uint32_t *device = perfmark_device_listeners();
	const uint32_t *open = device ? perfmark_device_always(device) : &always;
	const uint32_t *kernel = gates_divert() ? open : device;

	if (kernel)
		__atomic_store_n(&perfmark_transports.kernel, kernel, __ATOMIC_RELEASE);
	if (device && !__atomic_load_n(&perfmark_control.bell, __ATOMIC_ACQUIRE))
		bell_publish(device);
	perfmark_ring_init();
	perfmark_recorder_update(perfmark_device_is_present(device));
	return device;
}

void perfmark_transports_set_up(void)
{
	transports_find();
}

static void transports_publish(const uint32_t *device, const uint32_t *recorder)
{
	const uint32_t *kernel = __atomic_load_n(&perfmark_transports.kernel, __ATOMIC_RELAXED);

	__atomic_store_n(&perfmark_transports.recorder, recorder ? recorder : &never,
			 __ATOMIC_SEQ_CST);
	if (device && kernel != &always &&
	    __atomic_load_n(&perfmark_control.bell, __ATOMIC_ACQUIRE))
		__atomic_store_n(&perf_marker_listeners,
				 recorder ? perfmark_device_always(device) : kernel,
				 __ATOMIC_SEQ_CST);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/*
 * What is stored may be stale by then, and may have undone a recorder's write or another thread's.
 * So this looks again afterwards. A stale value of the gates' lasts only until the next marker.
 */
bool perfmark_transports_update(void)
{
	const uint32_t *device = transports_find();
	const bool has_device = perfmark_device_is_present(device);
	const uint32_t *recorder;

	do {
		recorder = perfmark_recorder_word(has_device);
		transports_publish(device, recorder);
	} while (recorder != perfmark_recorder_word(has_device));

	if (!recorder)
		__atomic_store_n(&perfmark_control.has_skipped, 1, __ATOMIC_RELAXED);
	return recorder || kernel_listening();
}

int perfmark_dispatch_slowly(const struct perfmark_marker *marker, const char *text,
			     uintptr_t frame)
{
	if (__atomic_load_n(&perfmark_transports.send, __ATOMIC_RELAXED) == send_through_gates)
		return send_through_gates(marker);
	return send_to_both(kernel_listening(), marker, text, frame);
}
