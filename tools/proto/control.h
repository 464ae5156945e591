/* SPDX-License-Identifier: MIT */
/*
 * The control block, by which a recorder reaches a program that is already running. It is part of
 * version 2 of the ring transport.
 *
 * Each copy of the library has a block, and an ELF note whose descriptor is a 32-bit offset from
 * itself to that block. The recorder uses /proc/PID/mem, which writes only single bytes atomically.
 * It writes the offer, sets offered, and then stores bell_value at bell. That byte is part of the
 * pointer perf_marker_listeners, and makes the inline check pass. The program's next marker opens
 * and maps the offered arena, with no system call that a dynamic loader would not make.
 *
 * Even those calls can be fatal under a seccomp filter that the program adds after the offer, and it
 * cannot look for one without a call. So while must_ask is set, it sets is_asking and spins. The
 * recorder looks in /proc, and clears either must_ask or offered. Without an answer the program takes
 * the offer only if the recorder has found no new filter lately, which vouched_at shows.
 *
 * A later release may add fields at the end of the block, which its size then shows.
 */
#ifndef PERFMARK_PROTO_CONTROL_H
#define PERFMARK_PROTO_CONTROL_H

#include <stdint.h>

#define CONTROL_NOTE_NAME "perfmark"
#define CONTROL_NOTE_TYPE 0x504d
#define CONTROL_MAGIC 0x6c72746e6f636d70ULL /* "pmcontrl" */

#define CONTROL_UNKNOWN_FILTERS UINT32_MAX

/* The longest that a program waits for its recorder, at load or for an answer. */
#define CONTROL_WAIT_NS 50000000

/* For how long vouched_at counts. */
#define CONTROL_VOUCH_SECONDS 2

struct control_offer {
	uint64_t key; /* the arena's header must have the same, since anybody can reuse a path */
	char path[88];
};

struct control_block {
	/* Written by the program. Addresses are its own. */
	uint64_t magic;
	uint64_t self; /* this block's address once the library is set up, or else 0 */
	uint64_t arena; /* the address of the arena that it writes to, or 0 */
	uint64_t pulse; /* and of the union arena_pulse that stops if that one's recorder dies */
	uint64_t bell; /* 0 while the inline check passes in any case, or if it is another copy's */
	uint64_t missed; /* this process's markers that a recorder wanted, and could not get */
	int32_t error; /* the errno of the last of those */
	uint32_t seccomp_filters; /* at load */
	uint8_t bell_value;
	uint8_t has_device; /* the module's */
	uint8_t has_skipped; /* a marker has come while no recorder of rings listened */

	/* Written by the recorder. The program clears offered once it has answered. */
	uint8_t offered;
	uint32_t size; /* of the block; a constant */
	struct control_offer offer;
	uint32_t vouched_at; /* the low bits of CLOCK_REALTIME's seconds */
	uint8_t must_ask; /* the program clears it when it has waited in vain */
	uint8_t is_asking; /* written by the program */
	uint8_t padding[2];
};

#endif
