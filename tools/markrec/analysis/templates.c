// SPDX-License-Identifier: GPL-2.0
#include "analysis/templates.h"

/* Past this many, no more are learnt, and every marker goes by its template. */
#define MAX_TEMPLATES 4096

struct templates {
	struct intern_table *names;
	GHashTable *texts; /* template -> a set of names, which stops growing at the limit */
	bool joins_texts;
};

struct templates *templates_new(struct intern_table *names)
{
	struct templates *templates = g_new0(struct templates, 1);

	templates->names = names;
	templates->texts =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	return templates;
}

void templates_free(struct templates *templates)
{
	if (templates)
		g_hash_table_unref(templates->texts);
	g_free(templates);
}

void templates_learn(struct templates *templates, const struct marker *marker)
{
	const struct name *tmpl;
	GHashTable *texts;

	if (g_hash_table_size(templates->texts) == MAX_TEMPLATES) {
		templates->joins_texts = true;
		return;
	}

	tmpl = template_of(templates->names, marker);
	texts = g_hash_table_lookup(templates->texts, tmpl);
	if (!texts) {
		texts = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(templates->texts, (void *)tmpl, texts);
	}
	if (g_hash_table_size(texts) <= TEMPLATE_MAX_TEXTS)
		g_hash_table_add(texts, (void *)marker_intern(templates->names, marker));
	templates->joins_texts |= g_hash_table_size(texts) > TEMPLATE_MAX_TEXTS;
}

const struct name *templates_phase(const struct templates *templates, const struct marker *marker)
{
	if (templates->joins_texts) {
		const struct name *tmpl = template_of(templates->names, marker);
		GHashTable *texts = g_hash_table_lookup(templates->texts, tmpl);

		if (!texts || g_hash_table_size(texts) > TEMPLATE_MAX_TEXTS ||
		    g_hash_table_size(templates->texts) == MAX_TEMPLATES)
			return tmpl;
	}
	return marker_intern(templates->names, marker);
}

bool templates_join_texts(const struct templates *templates)
{
	return templates->joins_texts;
}
