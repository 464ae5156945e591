// SPDX-License-Identifier: GPL-2.0
#include "harness/csv.h"
#include "harness/require.h"

GPtrArray *instances_of(const char *file, const char *span)
{
	GPtrArray *instances = g_ptr_array_new();
	char **columns = NULL;

	lines_for_each(line, shell_ok("markrec report -i %s --instances --span %s --format csv",
				      file, span)) {
		char **cells = g_strsplit(*line, ",", 0);
		GHashTable *instance = g_hash_table_new(g_str_hash, g_str_equal);

		columns = columns ? columns : cells;
		REQUIRE(g_strv_length(cells) == g_strv_length(columns));
		for (int i = 0; cells[i]; i++)
			g_hash_table_insert(instance, columns[i], cells[i]);
		if (cells != columns)
			g_ptr_array_add(instances, instance);
	}
	return instances;
}

const char *instance_text(GHashTable *instance, const char *column)
{
	const char *text = g_hash_table_lookup(instance, column);

	REQUIRE(text);
	return text;
}

unsigned long long instance_number(GHashTable *instance, const char *column)
{
	const char *text = instance_text(instance, column);

	if (!g_ascii_isdigit(*text))
		fprintf(stderr, "# %s is '%s'\n", column, text);
	REQUIRE(g_ascii_isdigit(*text));
	return g_ascii_strtoull(text, NULL, 10);
}

int64_t instance_wall_us(GHashTable *instance)
{
	g_autoptr(GDateTime) time =
		g_date_time_new_from_iso8601(instance_text(instance, "wall_time"), NULL);

	REQUIRE(time);
	return g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time);
}
