/* SPDX-License-Identifier: GPL-2.0 */
/* The columns that several views share. */
#ifndef MARKREC_OUTPUT_REPORT_COLUMNS_H
#define MARKREC_OUTPUT_REPORT_COLUMNS_H

#include "analysis/aggregate.h"
#include "analysis/profile.h"
#include "analysis/trace.h"
#include "output/table/document.h"

/* NULL leaves the cell empty. */
void table_name(struct table *table, const char *key, const struct name *name);

/* Returns "request", or "request [customer=acme]", for g_free(). */
char *span_title(const struct trace *trace, const struct name *name, const struct name *group);

/* Returns "f <- g <- h", or without a path "span 's'", for g_free(). */
char *site_text(const struct call_path *path, const struct name *span);

void aggregate_add_columns(struct table *table, const struct trace *trace,
			   enum panel samples_panel);
void aggregate_put(struct table *table, const struct trace *trace,
		   const struct aggregate *aggregate);

/* One instance's time in each thread state before `end`; and its count of samples. */
void states_put(struct table *table, const struct instance *instance, enum thread_state end);
void samples_put(struct table *table, const struct instance *instance);

/* The wait for a CPU after a wake-up. Only a recording with wake-ups has this column. */
void runqueue_add_column(struct table *table, const struct event_roles *events);
void runqueue_put(struct table *table, const struct event_roles *events, bool is_timed,
		  uint64_t ns);

/* A column for each counter. With NULL counts, each reads "not counted". */
void counters_add_columns(struct table *table, const struct event_roles *events, enum panel panel);
void counters_put(struct table *table, const struct event_roles *events, const uint64_t *counts);

/* Returns "parse 80%, reply 12%" for g_free(), or NULL without samples. */
char *profile_hottest(const struct profile *profile);

/* The column span_key names the span that was profiled, and is empty for the whole recording. */
struct table *functions_table(struct document *document, const char *name, const char *span_key);
void functions_put(struct table *table, const struct trace *trace, const struct profile *profile,
		   unsigned int top, const char *heading, const char *span_key, const char *span,
		   const struct name *group);

#endif
