// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "dispatch.h"
#include "mark_parent.h"
#include "recorder.h"

int perfmark_emit_for_parent(enum perfmark_kind kind, uint64_t value, const char *text)
{
	const struct perfmark_marker marker = {
		.kind = kind,
		.flags = PERFMARK_FLAG_PARENT,
		.value = value,
	};

	if (!listening())
		return 0;

	/* In a ring, seq holds the parent's pid. */
	perfmark_next_seq =
		recorder_listening() && perfmark_recorder_shares_pids() ? (uint32_t)getppid() : 0;
	return submit(marker, text, strlen(text));
}
