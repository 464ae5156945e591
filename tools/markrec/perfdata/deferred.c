// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/array.h"
#include "base/cursor.h"
#include "perfdata/deferred.h"

/* From Linux 6.19's perf_event.h. The attr's flags follow its read_format. */
#define RECORD_CALLCHAIN_DEFERRED 22
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define FLAG_DEFER_CALLCHAIN (UINT64_C(1) << 38)

/* The kernel makes a cookie of a CPU and that CPU's count, so no two threads have the same. */
struct user_part {
	uint64_t cookie;
	GBytes *addresses;
};

struct deferred {
	GArray *parts; /* struct user_part, by cookie */
	GHashTable *chains; /* a set of GBytes, since most chains repeat */
	GArray *stack; /* uint64_t */
	uint64_t missing;
};

static bool defers(const struct perf_event_attr *attr)
{
	uint64_t flags;

	memcpy(&flags,
	       (const uint8_t *)attr + offsetof(struct perf_event_attr, read_format) +
		       sizeof(flags),
	       sizeof(flags));
	return flags & FLAG_DEFER_CALLCHAIN;
}

static int cookie_compare(const void *left, const void *right)
{
	return COMPARE(((const struct user_part *)left)->cookie,
		       ((const struct user_part *)right)->cookie);
}

bool deferred_decode(const uint8_t *record, struct deferred_chain *chain)
{
	struct perf_event_header head;
	struct cursor in;

	memcpy(&head, record, sizeof(head));
	if (head.type != RECORD_CALLCHAIN_DEFERRED)
		return false;
	in = cursor_over(record + sizeof(head), head.size - sizeof(head));
	chain->cookie = cursor_u64(&in);
	chain->count = cursor_u64(&in);
	chain->addresses = cursor_take_array(&in, chain->count, sizeof(uint64_t));
	return !in.overrun;
}

static void add_part(struct deferred *deferred, const struct deferred_chain *found)
{
	g_autoptr(GBytes) chain = g_bytes_new(found->addresses, found->count * sizeof(uint64_t));
	struct user_part part = { .cookie = found->cookie };

	part.addresses = g_hash_table_lookup(deferred->chains, chain);
	if (!part.addresses) {
		part.addresses = g_bytes_ref(chain);
		g_hash_table_add(deferred->chains, part.addresses);
	}
	g_array_append_val(deferred->parts, part);
}

/* Any damage is left for the reader to report, when it comes to the same place. */
static void collect_parts(struct deferred *deferred, const struct infile *file)
{
	struct scan scan = infile_scan(file);
	struct perf_event_header head;
	struct deferred_chain chain;

	for (const uint8_t *record; (record = scan_next(&scan, &head));)
		if (deferred_decode(record, &chain))
			add_part(deferred, &chain);
	scan_release(&scan);
	g_array_sort(deferred->parts, cookie_compare);
}

struct deferred *deferred_new(const struct infile *file)
{
	struct deferred *deferred;
	bool is_needed = false;

	pointers_for_each(const struct event, event, file->header->events)
		is_needed |= defers(&event->attr);
	if (!is_needed)
		return NULL;

	deferred = g_new0(struct deferred, 1);
	deferred->parts = array_of(struct user_part);
	deferred->chains = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						 (GDestroyNotify)g_bytes_unref, NULL);
	deferred->stack = array_of(uint64_t);
	collect_parts(deferred, file);
	return deferred;
}

void deferred_free(struct deferred *deferred)
{
	if (!deferred)
		return;

	g_array_unref(deferred->parts);
	g_hash_table_unref(deferred->chains);
	g_array_unref(deferred->stack);
	g_free(deferred);
}

static GBytes *find_part(const struct deferred *deferred, uint64_t cookie)
{
	const struct user_part wanted = { .cookie = cookie };
	guint at;

	return g_array_binary_search(deferred->parts, &wanted, cookie_compare, &at) ?
		       array_at(struct user_part, deferred->parts, at)->addresses :
		       NULL;
}

void deferred_complete(struct deferred *deferred, struct record *record)
{
	uint64_t end[2]; /* the context, and the cookie */
	GBytes *part;

	if ((record->kind != RECORD_SAMPLE && record->kind != RECORD_MARKER) ||
	    record->stack_size < G_N_ELEMENTS(end))
		return;
	memcpy(end, record->stack + record->stack_size * sizeof(uint64_t) - sizeof(end),
	       sizeof(end));
	if (end[0] != CONTEXT_USER_DEFERRED)
		return;

	record->stack_size -= G_N_ELEMENTS(end);
	part = find_part(deferred, end[1]);
	deferred->missing += !part;
	if (!part)
		return;

	g_array_set_size(deferred->stack, 0);
	g_array_append_vals(deferred->stack, record->stack, (guint)record->stack_size);
	g_array_append_vals(deferred->stack, &(uint64_t){ PERF_CONTEXT_USER }, 1);
	g_array_append_vals(deferred->stack, g_bytes_get_data(part, NULL),
			    (guint)(g_bytes_get_size(part) / sizeof(uint64_t)));
	record->stack = (const uint8_t *)deferred->stack->data;
	record->stack_size = deferred->stack->len;
}

uint64_t deferred_missing(const struct deferred *deferred)
{
	return deferred ? deferred->missing : 0;
}
