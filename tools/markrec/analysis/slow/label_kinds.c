// SPDX-License-Identifier: GPL-2.0
#include "analysis/slow/label_kinds.h"
#include "analysis/labels.h"
#include "analysis/literals.h"
#include "base/array.h"

struct label_template {
	union {
		struct key key;
		struct {
			const struct name *text;
			const void *is_cut; /* then the text is only its beginning */
		};
	};
	const struct name *name; /* of its kind */
	uint64_t texts; /* how many different ones its kind has */
	unsigned int end; /* in sorted order: the first that it cannot be the beginning of */
};

void label_kinds_init(struct label_kinds *kinds, struct intern_table *names)
{
	*kinds = (struct label_kinds){ names, .by_text = g_ptr_array_new() };
	intern_set_init(&kinds->templates, sizeof(struct label_template), g_free);
}

void label_kinds_release(struct label_kinds *kinds)
{
	intern_set_release(&kinds->templates);
	g_ptr_array_unref(kinds->by_text);
}

static struct label_template *template_find(const struct label_kinds *kinds,
					    const struct name *text)
{
	return text->id < kinds->by_text->len ? g_ptr_array_index(kinds->by_text, text->id) : NULL;
}

static bool has_letter(const struct name *text)
{
	for (uint32_t i = 0; i < text->len; i++)
		if (g_ascii_isalpha(text->text[i]) || text->text[i] & 0x80)
			return true;
	return false;
}

void label_kinds_learn(struct label_kinds *kinds, const struct marker *marker)
{
	const bool is_cut = marker->flags & PERFMARK_FLAG_TRUNCATED;
	const struct name *text, *name;
	struct label_template *tmpl;

	if (marker->kind != PERFMARK_KIND_LABEL)
		return;
	text = label_text(kinds->names, marker);
	if (template_find(kinds, text))
		return;

	name = template_of_label(kinds->names, text, is_cut);
	tmpl = intern_set_get(&kinds->templates, KEY(name, GINT_TO_POINTER(is_cut)));
	if (!tmpl->texts++)
		tmpl->name = has_letter(name) ? name : NULL;
	kinds->has_cut_texts |= is_cut;
	if (text->id >= kinds->by_text->len)
		g_ptr_array_set_size(kinds->by_text, (int)text->id + 1);
	g_ptr_array_index(kinds->by_text, text->id) = tmpl;
}

/* A beginning comes just before all that it begins. */
static int template_compare(const void *left, const void *right)
{
	const struct label_template *a = *(void *const *)left, *b = *(void *const *)right;
	const int order = memcmp(a->text->text, b->text->text, MIN(a->text->len, b->text->len));

	if (order || a->text != b->text)
		return order ?: COMPARE(a->text->len, b->text->len);
	return COMPARE(!a->is_cut, !b->is_cut);
}

static bool begins(const struct label_template *start, const struct label_template *other)
{
	return start->is_cut && start->name && start->text->len <= other->text->len &&
	       !memcmp(start->text->text, other->text->text, start->text->len);
}

/* The name has only what all the texts are known to share. */
static void join(struct label_kinds *kinds, struct label_template **chain, unsigned int count)
{
	g_autoptr(GString) text = g_string_new_len(chain[0]->text->text, chain[0]->text->len);
	const struct name *name;
	uint64_t texts = 0;

	g_string_append(text, " ...");
	name = intern_text(kinds->names, text->str, text->len);
	for (unsigned int i = 0; i < count; i++)
		texts += chain[i]->texts;
	for (unsigned int i = 0; i < count; i++) {
		chain[i]->name = name;
		chain[i]->texts = texts;
	}
}

/*
 * Literals of different lengths move the cut, so texts of one kind leave different beginnings. A
 * beginning joins the next longer template, unless it could also go on in another way.
 */
void label_kinds_settle(struct label_kinds *kinds)
{
	struct label_template **all = (struct label_template **)kinds->templates.all->pdata;
	const unsigned int count = kinds->has_cut_texts ? kinds->templates.all->len : 0;

	if (count)
		qsort(all, count, sizeof(struct label_template *), template_compare);
	for (unsigned int i = count; i-- > 0;)
		for (all[i]->end = i + 1; all[i]->end < count && begins(all[i], all[all[i]->end]);)
			all[i]->end = all[all[i]->end]->end;

	for (unsigned int first = 0, next = 1; first < count; next++) {
		if (next < count && all[next]->end == all[first]->end)
			continue;
		if (all[first]->is_cut && all[first]->name)
			join(kinds, all + first, next - first);
		first = next;
	}
}

const struct name *label_kind(const struct label_kinds *kinds, const struct name *text)
{
	const struct label_template *tmpl = template_find(kinds, text);

	return tmpl && tmpl->texts > 1 ? tmpl->name : NULL;
}
