/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM perfmark

#if !defined(PERFMARK_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define PERFMARK_TRACE_H

#include <linux/perfmark.h>
#include <linux/tracepoint.h>

void perfmark_trace_init(void);
int perfmark_trace_enable(void);
void perfmark_trace_disable(void);

/* clang-format off */
TRACE_DEFINE_ENUM(PERFMARK_KIND_MARK);
TRACE_DEFINE_ENUM(PERFMARK_KIND_BEGIN);
TRACE_DEFINE_ENUM(PERFMARK_KIND_END);
TRACE_DEFINE_ENUM(PERFMARK_KIND_GAUGE);
TRACE_DEFINE_ENUM(PERFMARK_KIND_LABEL);
TRACE_DEFINE_ENUM(PERFMARK_KIND_LABEL_U64);
TRACE_DEFINE_ENUM(PERFMARK_KIND_SPAN);
TRACE_DEFINE_ENUM(PERFMARK_KIND_ASYNC_BEGIN);
TRACE_DEFINE_ENUM(PERFMARK_KIND_ASYNC_END);
TRACE_DEFINE_ENUM(PERFMARK_KIND_CONTEXT);

TRACE_EVENT_FN(marker,

	TP_PROTO(const struct perfmark_record *record, u32 text_size),

	TP_ARGS(record, text_size),

	/* In an order that leaves no hole between them, which would carry stale bytes to a reader. */
	TP_STRUCT__entry(
		__field(u64, value)
		__field(u64, caller)
		__field(u64, start_ns)
		__field(u64, end_ns)
		__field(u32, seq)
		__field(u16, kind)
		__field(u16, flags)
		__dynamic_array(char, text, text_size)
	),

	TP_fast_assign(
		__entry->value = record->value;
		__entry->caller = record->caller;
		__entry->start_ns = record->start_ns;
		__entry->end_ns = record->end_ns;
		__entry->seq = record->seq;
		__entry->kind = record->kind;
		__entry->flags = record->flags;
		/* The entry is longer than its contents by the structure's tail padding. */
		memcpy_and_pad(__get_dynamic_array(text),
			       sizeof(*__entry) - offsetof(typeof(*__entry), __data) + text_size,
			       record->data, text_size, 0);
	),

	TP_printk("%s %s%llu %s%s",
		  __print_symbolic(__entry->kind,
				   { PERFMARK_KIND_MARK, "mark" },
				   { PERFMARK_KIND_BEGIN, "begin" },
				   { PERFMARK_KIND_END, "end" },
				   { PERFMARK_KIND_GAUGE, "gauge" },
				   { PERFMARK_KIND_LABEL, "label" },
				   { PERFMARK_KIND_LABEL_U64, "label_u64" },
				   { PERFMARK_KIND_SPAN, "span" },
				   { PERFMARK_KIND_ASYNC_BEGIN, "async_begin" },
				   { PERFMARK_KIND_ASYNC_END, "async_end" },
				   { PERFMARK_KIND_CONTEXT, "context" }),
		  ((__entry->kind == PERFMARK_KIND_GAUGE) && (__entry->value >> 63)) ? "-" : "",
		  ((__entry->kind == PERFMARK_KIND_GAUGE) && (__entry->value >> 63)) ?
			(0 - __entry->value) : __entry->value,
		  __get_str(text),
		  (__entry->flags & PERFMARK_FLAG_TRUNCATED) ? " [truncated]" : ""),

	perfmark_trace_enable, perfmark_trace_disable
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
