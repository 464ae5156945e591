/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One record of a perf.data file, decoded. Its pointers refer to the undecoded bytes, but an LBR
 * stack lies in the decoder, until its next record.
 */
#ifndef MARKREC_PERFDATA_DECODE_H
#define MARKREC_PERFDATA_DECODE_H

#include "perfdata/header.h"

enum record_kind {
	RECORD_OTHER,
	RECORD_SAMPLE,
	RECORD_MARKER,
	RECORD_MMAP,
	RECORD_COMM,
	RECORD_FORK,
	RECORD_EXIT,
	RECORD_LOST,
	RECORD_SWITCH, /* misc says in or out, and whether the thread was preempted */
};

struct record_mmap {
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	const char *path;
	struct build_id build_id; /* of size 0 if the record has none */
	uint32_t major, minor; /* these and the inode are 0 if the record has none */
	uint64_t inode;
	const uint8_t *bytes; /* the whole record, undecoded */
};

struct task_id {
	uint32_t pid;
	uint32_t tid;
};

struct record {
	enum record_kind kind;
	uint16_t misc;
	const struct event *event;
	uint64_t time;
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu; /* CPU_UNKNOWN if it was not recorded */

	/* Samples and markers. */
	uint64_t ip;
	uint64_t period;
	uint64_t stack_size;
	const uint8_t *stack; /* unaligned uint64_t: addresses, and PERF_CONTEXT_* between them */

	/* Only with PERF_SAMPLE_READ: entries, step bytes apart, that each start with a count. */
	struct {
		const uint8_t *first;
		uint64_t size;
		uint16_t step;
		uint16_t id_at;
	} counts;

	const uint8_t *raw;
	uint32_t raw_size;

	struct {
		const uint8_t *registers; /* unaligned uint64_t; NULL without a stack to unwind */
		bool is_64_bit;
		bool is_unwound; /* then stack has the frames, and the registers are not to be read */
		const uint8_t *stack; /* a copy, from the stack pointer up */
		uint64_t stack_size;
		const uint8_t *start,
			*end; /* of all this in the record, with event_copies_stack() */
	} user;

	union {
		struct marker marker;
		struct record_mmap mmap;
		const char *comm;
		struct task_id parent;
		struct {
			uint64_t count;
			bool markers; /* else records of any kind */
		} lost;
	};
};

#define CPU_UNKNOWN UINT32_MAX

/* The record's own tid is the thread that was on the CPU: the waker, unless it was interrupted. */
struct wakeup {
	uint32_t tid; /* the thread that is woken */
	bool in_hardirq; /* or in an NMI */
	bool in_softirq; /* can be true as well, when an interrupt came during a softirq */
};

/*
 * Returns false if the raw data is too short, or if the recording was made in a pid namespace. The
 * raw data then has other ids than the records, as the tid of the sample shows.
 */
bool wakeup_decode(const struct event *event, const uint8_t *raw, size_t size, uint32_t tid,
		   struct wakeup *wakeup);

/* Returns false for any record but a sample of sched:sched_waking. */
static inline bool record_wakeup(const struct record *record, struct wakeup *wakeup)
{
	return record->kind == RECORD_SAMPLE && record->event->is_wakeup &&
	       wakeup_decode(record->event, record->raw, record->raw_size, record->tid, wakeup);
}

static inline bool record_is_system_gauge(const struct record *record)
{
	return record->kind == RECORD_MARKER && marker_is_system_gauge(&record->marker);
}

struct decoder;

struct decoder *decoder_new(const struct header *header);
void decoder_free(struct decoder *decoder);

/* For copying records: a marker with PERFMARK_FLAG_PARENT stays its emitter's, and the LBR joins no chain. */
void decoder_keep_as_written(struct decoder *decoder);

/* Returns the event that has the id, or NULL. */
const struct event *decoder_event(struct decoder *decoder, uint64_t id);

/* Takes a whole record of one of the kernel's types. Returns 0 if the record has no time. */
uint64_t decoder_time(struct decoder *decoder, const uint8_t *bytes);

/*
 * Returns false for a damaged record. Records must come in time order, because a marker with
 * PERFMARK_FLAG_PARENT is attributed to the parent that an earlier fork record named.
 */
bool decoder_decode(struct decoder *decoder, const uint8_t *bytes, struct record *record);

#endif
