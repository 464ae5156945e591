// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>

#include "harness/csv.h"
#include "harness/outline.h"

static void add_entry(GString *outline, const struct entry *entry)
{
	const char *flags = strchr(entry->rest, '\t');
	const int len = (int)strcspn(entry->text, "\t");

	if (!strcmp(entry->what, "begin"))
		g_string_append_printf(outline, "%.*s(", len, entry->text);
	else if (!strcmp(entry->what, "end"))
		g_string_append_c(outline, ')');
	else if (!strcmp(entry->what, "async_begin"))
		g_string_append_printf(outline, "%.*s:%" PRIu64 "[", len, entry->text,
				       entry->value);
	else if (!strcmp(entry->what, "async_end"))
		g_string_append_printf(outline, "]%" PRIu64, entry->value);
	else if (!strcmp(entry->what, "label_u64"))
		g_string_append_printf(outline, "%.*s=%" PRIu64, len, entry->text, entry->value);
	else
		g_string_append_printf(outline, "%.*s", len, entry->text);
	if (flags)
		g_string_append(outline, flags + 1);
}

char *outline_read(void)
{
	const struct stream stream = stream_read();
	GString *outline = g_string_new(NULL);

	entries_for_each(entry, stream) {
		if (entry->is_sample)
			continue;
		if (outline->len)
			g_string_append_c(outline, ' ');
		add_entry(outline, entry);
	}
	return g_string_free(outline, FALSE);
}

char *column_of(const char *span, const char *column)
{
	const GPtrArray *instances = instances_of("perf.data", span);
	GString *cells = g_string_new(NULL);

	for (unsigned int i = 0; i < instances->len; i++)
		g_string_append_printf(cells, "%s%s", i ? " " : "",
				       instance_text(instances->pdata[i], column));
	return g_string_free(cells, FALSE);
}
