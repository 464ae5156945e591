/* SPDX-License-Identifier: GPL-2.0 */
/* A marker in a sample's raw data. */
#ifndef MARKREC_PERFDATA_MARKER_H
#define MARKREC_PERFDATA_MARKER_H

#include <linux/perfmark.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/intern.h"

#define MARKER_SYSTEM "perfmark"
#define MARKER_NAME "marker"

/* The kernel hands out tracepoint ids from 1 up, so no real tracepoint will have this id. */
#define MARKER_TRACEPOINT_ID 65000

/*
 * Only the tail sampler sets this flag: the file lacks some records of the span. Such a span places
 * the spans inside it, and is itself in no report. On a begin or a context the flag also means that
 * the marker is repeated here, and that start_ns is when the span began.
 */
#define MARKER_FLAG_PARTIAL 0x8000

/*
 * The recorder has paired this begin or end itself, from a probe's hit, and end_ns is a serial
 * number that the two share. A label with this flag is for the async span whose id is end_ns.
 */
#define MARKER_FLAG_PAIRED 0x4000

/* What the recorder knows of the span that a probe's end marker closes. */
#define MARKER_FLAG_DAMAGED 0x2000 /* hits were lost meanwhile */
#define MARKER_FLAG_UNENDED 0x1000 /* the thread left it some time before, by another way */
#define MARKER_FLAG_EARLY 0x0800 /* it began before the recording */

/* What markrec script and stock perf print after a marker's text. The last has no flag. */
struct marker_flag_name {
	uint16_t flag;
	const char *name;
};

extern const struct marker_flag_name marker_flag_names[];

/*
 * markrec's own gauges, which it writes unnumbered, on its own thread, when a counter has risen.
 * The value is the rise in ns, and start_ns is the time of the reading before.
 *
 * For a cgroup's CPU quota, end_ns is the pid of a watched process in the cgroup, or 0 for every
 * process. For a hypervisor's steal time, the sample's CPU is the one that was stolen from.
 */
#define MARKER_GAUGE_THROTTLED "markrec.throttled_ns"
#define MARKER_GAUGE_STEAL "markrec.steal_ns"

enum marker_field {
	MARKER_KIND,
	MARKER_FLAGS,
	MARKER_SEQ,
	MARKER_VALUE,
	MARKER_CALLER,
	MARKER_START,
	MARKER_END,
	MARKER_TEXT,
	MARKER_FIELD_COUNT
};

/* Where the fields lie. The PMU's record and the tracepoint's differ. */
struct marker_layout {
	struct {
		uint16_t offset;
		uint16_t size;
	} fields[MARKER_FIELD_COUNT];
	uint16_t counters_offset; /* of a struct perfmark_counters, or 0 */
};

struct marker {
	enum perfmark_kind kind; /* may be a kind that a later version added */
	uint16_t flags;
	uint32_t seq;
	uint64_t value;
	uint64_t caller;
	uint64_t start_ns;
	uint64_t end_ns;
	const char *text; /* any bytes */
	size_t text_len;
	const uint8_t *counters; /* an unaligned struct perfmark_counters, or NULL */
};

/* The layout of struct perfmark_record. */
extern const struct marker_layout marker_record_layout;

const char *marker_field_name(enum marker_field field);
const char *marker_kind_name(enum perfmark_kind kind);
bool marker_decode(const struct marker_layout *layout, const uint8_t *raw, size_t size,
		   struct marker *marker);

static inline bool marker_has_text(const struct marker *marker, const char *text)
{
	return marker->text_len == strlen(text) && !memcmp(marker->text, text, marker->text_len);
}

/* Whether this is one of markrec's own gauges, and so none of the program's markers. */
static inline bool marker_is_system_gauge(const struct marker *marker)
{
	return marker->kind == PERFMARK_KIND_GAUGE && !marker->seq &&
	       (marker_has_text(marker, MARKER_GAUGE_THROTTLED) ||
		marker_has_text(marker, MARKER_GAUGE_STEAL));
}

static inline const struct name *marker_intern(struct intern_table *names,
					       const struct marker *marker)
{
	return intern_text(names, marker->text, marker->text_len);
}

#endif
