/* SPDX-License-Identifier: MIT */
/*
 * Gates, between libperfmark and the markrec that launched the program, with either transport. As
 * with rings, version 1 never changes.
 *
 * The recorder names a runtime directory in GATE_ENVIRONMENT. The directory holds a file with a
 * struct gate_status, and a socket. A thread whose marker matches a rule connects, sends a struct
 * gate_request, and waits for a struct gate_reply.
 */
#ifndef PERFMARK_PROTO_GATE_H
#define PERFMARK_PROTO_GATE_H

#include <linux/perfmark.h>

#include "proto/glob.h"

#define GATE_VERSION 1
#define GATE_MAGIC 0x657461676b72616dULL /* "markgate" */
#define GATE_ENVIRONMENT "PERFMARK_GATES"

#define GATE_MAX_RULES 16
#define GATE_MAX_PATTERN 254

enum gate_action {
	GATE_START = 0x1,
	GATE_STOP = 0x2,
	GATE_SPAN = 0x4, /* the thread is sampled from this begin to its end */
};

struct gate_rule {
	uint8_t action; /* 0 for an unused rule */
	uint8_t pattern_len;
	char pattern[GATE_MAX_PATTERN];
};

struct gate_rules {
	struct gate_rule list[GATE_MAX_RULES];
};

struct gate_status {
	uint64_t magic;
	uint32_t version; /* the newest that the recorder supports */
	uint32_t recording; /* 0 once the recording has ended */
	uint32_t in_effect; /* GATE_START or GATE_STOP if that would change nothing, or else 0 */
	uint32_t stalled; /* set by a program after a timeout; no thread waits while set */
	struct gate_rules rules;

	/* Written by programs. */
	uint64_t late_switches; /* starts and stops that were not done when the call returned */
	uint64_t spans; /* outermost gated spans */
	uint64_t unsampled_spans;
	int32_t unsampled_error; /* the errno for the last unsampled span */
};

struct gate_request {
	uint32_t version;
	uint32_t action; /* GATE_SPAN asks for a sampling event, and 0 for nothing */
	uint32_t tid; /* in the thread's own pid namespace */
	uint32_t reserved;
	uint64_t lost_id; /* of an event whose descriptor the program has closed, or 0 */
};

/* For GATE_SPAN the reply comes with the descriptor of a disabled perf event, to enable and disable. */
struct gate_reply {
	int32_t error; /* an errno, or 0 */
	uint32_t reserved;
	uint64_t id; /* what PERF_EVENT_IOC_ID gives for that event */
};

/* A span's begin and end have the same text, so one pattern can start at a begin and stop at an end. */
static inline unsigned int gate_actions_for(unsigned int kind)
{
	switch (kind) {
	case PERFMARK_KIND_MARK:
		return GATE_START | GATE_STOP;
	case PERFMARK_KIND_BEGIN:
		return GATE_START | GATE_SPAN;
	case PERFMARK_KIND_END:
		return GATE_STOP | GATE_SPAN;
	case PERFMARK_KIND_ASYNC_BEGIN:
		return GATE_START;
	case PERFMARK_KIND_ASYNC_END:
		return GATE_STOP;
	default:
		return 0;
	}
}

/* Returns the enum gate_action bits that a marker calls for. GATE_START overrides GATE_STOP. */
static inline unsigned int gate_match(const struct gate_rules *rules, unsigned int kind,
				      const char *text, size_t len)
{
	const unsigned int possible = gate_actions_for(kind);
	unsigned int actions = 0;

	for (const struct gate_rule *rule = rules->list;
	     rule < rules->list + GATE_MAX_RULES && rule->action; rule++)
		if (rule->action & possible && rule->pattern_len <= GATE_MAX_PATTERN &&
		    glob_matches(rule->pattern, rule->pattern_len, len ? text : "", len))
			actions |= rule->action & possible;
	return actions & GATE_START ? actions & ~(unsigned int)GATE_STOP : actions;
}

/* Returns the enum gate_action bits that any rule has. */
static inline unsigned int gate_rules_actions(const struct gate_rules *rules)
{
	unsigned int actions = 0;

	for (int i = 0; i < GATE_MAX_RULES; i++)
		actions |= rules->list[i].action;
	return actions;
}

#endif
