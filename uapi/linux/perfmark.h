/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The contract between perfmark.ko and user space.
 *
 * A program emits markers through /dev/perfmark. Each one reaches the perf events of the PMU
 * "perfmark" that watch the calling task, its CPU or its cgroup, and the tracepoint
 * perfmark:marker. Every field has the same offset for 32-bit and 64-bit programs.
 */
#ifndef _UAPI_LINUX_PERFMARK_H
#define _UAPI_LINUX_PERFMARK_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PERFMARK_DEVICE "/dev/perfmark"
#define PERFMARK_PMU_NAME "perfmark"

/* Rises when something is added. Nothing is ever changed or taken away. */
#define PERFMARK_ABI_VERSION 2

/* The longest text in bytes, whatever the page size. */
#define PERFMARK_TEXT_MAX 3840

/* The largest size field that any version accepts, in bytes. */
#define PERFMARK_STRUCT_MAX 4096

/*
 * Bits of perf_event_attr.config. config2 must be 0.
 *
 * MARKER alone is perfmark/marker/, and its config1 must be 0.
 *
 * COUNTERS alone is an anchor: a counting event with cpu -1, and a sibling in a task's group of
 * counters. Both together are a marker event whose records hold that group's counts. For these two,
 * config1 is a descriptor of /dev/perfmark, or the call fails with EBADF. A marker event gets
 * counts only from an anchor that was given the same open file, and that is among the first
 * PERFMARK_ANCHORS_MAX that count for its thread.
 */
#define PERFMARK_EVENT_MARKER 0x1
#define PERFMARK_EVENT_COUNTERS 0x2
#define PERFMARK_ANCHORS_MAX 64

#define PERFMARK_COUNTERS_MAX 8

/**
 * enum perfmark_kind - what a marker's value and text mean
 * @PERFMARK_KIND_MARK: a point in time, with any value and any text
 * @PERFMARK_KIND_BEGIN: opens the span that the text names, on this thread; any value
 * @PERFMARK_KIND_END: closes this thread's innermost open span of that name
 * @PERFMARK_KIND_GAUGE: the level of the gauge that the text names; the value is signed
 * @PERFMARK_KIND_LABEL: the text is "key=text", and the value is the key's length in bytes
 * @PERFMARK_KIND_LABEL_U64: the text is a label's key, and the value is the label
 * @PERFMARK_KIND_SPAN: a whole span, told after the fact by start_ns and end_ns; any value
 * @PERFMARK_KIND_ASYNC_BEGIN: opens a span that any thread may close; the value is its nonzero id
 * @PERFMARK_KIND_ASYNC_END: closes the async span with that name and id
 * @PERFMARK_KIND_CONTEXT: this thread now works for the async span whose id is the value (0: none)
 * @PERFMARK_KIND_COUNT: how many kinds this version has
 */
enum perfmark_kind {
	PERFMARK_KIND_MARK = 0,
	PERFMARK_KIND_BEGIN = 1,
	PERFMARK_KIND_END = 2,
	PERFMARK_KIND_GAUGE = 3,
	PERFMARK_KIND_LABEL = 4,
	PERFMARK_KIND_LABEL_U64 = 5,
	PERFMARK_KIND_SPAN = 6,
	PERFMARK_KIND_ASYNC_BEGIN = 7,
	PERFMARK_KIND_ASYNC_END = 8,
	PERFMARK_KIND_CONTEXT = 9,
	PERFMARK_KIND_COUNT
};

/* The emitter cut the text to make it fit. */
#define PERFMARK_FLAG_TRUNCATED 0x1

/*
 * From version 2. The emitter speaks for its parent, as a command does for a shell, and readers
 * attribute the marker to that thread. It still reaches the events that watch the emitter. In the
 * record, start_ns is the parent's process id and end_ns its thread id: in the pid namespace of
 * whoever opened the event, or 0 if it has none there. The tracepoint has the global ids. So the
 * flag is not for PERFMARK_KIND_SPAN. If the parent is another user's and the emitter lacks
 * CAP_SETUID, the module clears the flag, and the marker is the emitter's own.
 */
#define PERFMARK_FLAG_PARENT 0x2

#define PERFMARK_FLAGS_ALL (PERFMARK_FLAG_TRUNCATED | PERFMARK_FLAG_PARENT)

/**
 * struct perfmark_marker - the argument of PERFMARK_IOC_MARK
 * @size: in: the size of this structure as the caller knows it, in bytes
 * @kind: in: an &enum perfmark_kind
 * @flags: in: PERFMARK_FLAG_* bits
 * @value: in: see &enum perfmark_kind
 * @text: in: the text's address; ignored when @text_len is 0. Any bytes, and no NUL is needed
 * @text_len: in: the text's length in bytes, at most PERFMARK_TEXT_MAX
 * @seq: in: the emitter's count of this thread's markers, or 0; passed on unchecked
 * @caller: in: the code address that asked for the marker, or 0; passed on unchecked
 * @start_ns: in: a PERFMARK_KIND_SPAN's start on the caller's CLOCK_MONOTONIC; otherwise 0
 * @end_ns: in: its end, not before @start_ns; otherwise 0
 *
 * The ioctl returns 0, also when nobody listens. When it fails, it has emitted nothing:
 *
 * - EBADF: the device is not open for writing.
 * - EFAULT: the structure or the text cannot be read.
 * - E2BIG: @text_len is above PERFMARK_TEXT_MAX, @size is above PERFMARK_STRUCT_MAX, or a byte
 *   beyond the structure that the module knows is not 0.
 * - EINVAL: @size is below PERFMARK_MARKER_SIZE_VER1, @kind or a flag is unknown, the times break
 *   the rules above, an async id is 0, a label's key is not shorter than its text, or a span has
 *   PERFMARK_FLAG_PARENT.
 * - EPERM: the caller is a kernel thread or an io_uring worker.
 * - ENOMEM: there was no memory for a long text.
 */
struct perfmark_marker {
	__u32 size;
	__u16 kind;
	__u16 flags;
	__u64 value;
	__u64 text;
	__u32 text_len;
	__u32 seq;
	__u64 caller;
	__u64 start_ns;
	__u64 end_ns;
};

#define PERFMARK_MARKER_SIZE_VER1 56

/**
 * struct perfmark_version - the argument of PERFMARK_IOC_VERSION
 * @size: in: the room that the caller has, in bytes. out: the bytes filled; the rest is untouched
 * @abi: out: the module's PERFMARK_ABI_VERSION
 * @text_max: out: its PERFMARK_TEXT_MAX
 * @kinds: out: its PERFMARK_KIND_COUNT
 * @flags: out: its PERFMARK_FLAGS_ALL
 * @marker_size: out: the size of its &struct perfmark_marker, in bytes
 *
 * Fails with EFAULT, with EINVAL when @size is below PERFMARK_VERSION_SIZE_VER1, and with E2BIG
 * when it is above PERFMARK_STRUCT_MAX.
 */
struct perfmark_version {
	__u32 size;
	__u32 abi;
	__u32 text_max;
	__u32 kinds;
	__u32 flags;
	__u32 marker_size;
};

#define PERFMARK_VERSION_SIZE_VER1 24

/* The numbers encode no size, so that they stay the same as the structures grow. */
#define PERFMARK_IOC_TYPE 0xBD
#define PERFMARK_IOC_VERSION _IO(PERFMARK_IOC_TYPE, 0x40)
#define PERFMARK_IOC_MARK _IO(PERFMARK_IOC_TYPE, 0x41)

/**
 * struct perfmark_listeners - the start of the page that mmap() of the device gives
 * @count: out: not 0 while a marker event is open or the tracepoint is on, anywhere on the
 *	   machine. The rest of the page is 0
 *
 * Map one page at offset 0 with PROT_READ and MAP_SHARED. PROT_WRITE fails with EPERM, and any
 * other length, offset or sharing with EINVAL.
 */
struct perfmark_listeners {
	__u32 count;
};

/**
 * struct perfmark_record - the PERF_SAMPLE_RAW data of a perfmark/marker/ sample
 * @common_type: 0
 * @common_flags: the kernel's tracing flags
 * @common_preempt_count: the kernel's preemption count
 * @common_pid: the thread's id in the initial pid namespace. PERF_SAMPLE_TID has the recorder's view
 * @common_reserved: ignore it: some real-time kernels have one more byte of common header
 * @kind: an &enum perfmark_kind
 * @flags: PERFMARK_FLAG_* bits
 * @seq: as the emitter gave it
 * @value: as the emitter gave it
 * @caller: as the emitter gave it
 * @start_ns: as the emitter gave it, less the offset of its time namespace, like perf's own times
 * @end_ns: likewise. For both, see also PERFMARK_FLAG_PARENT
 * @text_loc: a tracepoint's __data_loc. Bits 0-15: the text's offset in this record. Bits 16-31:
 *	      its size, with the NUL that the module adds
 * @data: later versions add fields here, so find the text through @text_loc. Padding is 0
 *
 * In a sample the record starts 4 bytes past an 8-byte boundary: copy it out before reading it.
 */
struct perfmark_record {
	__u16 common_type;
	__u8 common_flags;
	__u8 common_preempt_count;
	__s32 common_pid;
	__u8 common_reserved;
	__u8 kind;
	__u16 flags;
	__u32 seq;
	__u64 value;
	__u64 caller;
	__u64 start_ns;
	__u64 end_ns;
	__u32 text_loc;
	char data[];
};

/**
 * struct perfmark_counters - in a record at PERFMARK_COUNTERS_OFFSET, if its event asked for them
 * @count: how many values there are. If the group was not counting, it is 0, like all the rest
 * @reserved: 0
 * @group: tells this thread's copy of the group from all others
 * @missed_ns: how long it has been enabled without counting, as when the PMU is shared
 * @values: the thread's own counts, in the group's order, without the anchor
 *
 * The difference between two records' values is exact if both have the same @group and the same
 * @missed_ns, and means nothing otherwise.
 */
struct perfmark_counters {
	__u32 count;
	__u32 reserved;
	__u64 group;
	__u64 missed_ns;
	__u64 values[PERFMARK_COUNTERS_MAX];
};

#define PERFMARK_COUNTERS_OFFSET 52

#endif /* _UAPI_LINUX_PERFMARK_H */
