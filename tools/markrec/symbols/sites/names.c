// SPDX-License-Identifier: GPL-2.0
#include <libiberty/demangle.h>
#include <string.h>

#include "base/diagnostic.h"
#include "base/shell_quote.h"
#include "symbols/sites/names.h"

#define EDITS_MAX 3
#define COMPARED_MAX 128
#define SUBSTRING_MIN 4

static const struct {
	const char *word;
	enum clone_kind kind;
} suffixes[] = {
	{ "lto_priv", CLONE_RENAMED },	  { "llvm", CLONE_RENAMED },
	{ "__uniq", CLONE_RENAMED },	  { "localalias", CLONE_RENAMED },
	{ "constprop", CLONE_CHANGED },	  { "isra", CLONE_CHANGED },
	{ "argprom", CLONE_CHANGED },	  { "argelim", CLONE_CHANGED },
	{ "specialized", CLONE_CHANGED }, { "part", CLONE_PART },
	{ "cold", CLONE_COLD },
};

static enum clone_kind kind_of_suffix(const char *word)
{
	const size_t length = strcspn(word, ".");

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
		if (strlen(suffixes[i].word) == length && !memcmp(word, suffixes[i].word, length))
			return suffixes[i].kind;
	return CLONE_NONE;
}

enum clone_kind name_clone_kind(const char *symbol, size_t *length)
{
	enum clone_kind kind = CLONE_NONE;

	*length = strlen(symbol);
	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
		/* Rust's older mangling writes "::" as "..". */
		const bool is_scope = dot > symbol && dot[-1] == '.';
		const enum clone_kind found = is_scope ? CLONE_NONE : kind_of_suffix(dot + 1);

		if (found && !kind)
			*length = (size_t)(dot - symbol);
		kind = MAX(kind, found);
	}
	return kind;
}

/* Removes these two characters, and those between them. */
static void cut(char *first, const char *last)
{
	memmove(first, last + 1, strlen(last + 1) + 1);
}

static void remove_abi_tags(char *name)
{
	for (char *tag = strstr(name, "[abi:"); tag; tag = strstr(tag, "[abi:")) {
		const char *end = strchr(tag, ']');

		if (!end)
			return;
		cut(tag, end);
	}
}

/* The ">" that closes the "<" at the start, or NULL. That of "->" closes nothing. */
static char *closing_bracket(char *text)
{
	for (int depth = 0; *text; text++) {
		depth += (*text == '<') - (*text == '>' && text[-1] != '-');
		if (!depth)
			return text;
	}
	return NULL;
}

/* So that a path need not depend on the mangling: "<shop::Cart>::add::<u8>" is "shop::Cart::add". */
static void simplify_rust_v0(char *name)
{
	char *end = *name == '<' ? closing_bracket(name) : NULL;

	if (end && !g_strstr_len(name, end - name, " as ")) {
		cut(end, end);
		cut(name, name);
	}
	for (char *list = strstr(name, "::<"); list; list = strstr(list, "::<")) {
		end = closing_bracket(list + strlen("::"));
		if (!end)
			return;
		cut(list, end);
	}
}

char *name_demangle(const char *symbol, bool with_parameters)
{
	const int options = DMGL_AUTO | (with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0);
	char *stem, *plain;
	size_t length;

	name_clone_kind(symbol, &length);
	stem = g_strndup(symbol, length);
	plain = *stem == '_' ? cplus_demangle(stem, options) : NULL;
	if (!plain)
		return stem;
	g_free(stem);
	if (g_str_has_prefix(symbol, "_R"))
		simplify_rust_v0(plain);
	remove_abi_tags(plain);
	return plain;
}

char *name_last_component(const char *name)
{
	const char *start = name;
	int depth = 0;

	for (const char *at = name; *at; at++) {
		if (*at == '<' || *at == '(')
			depth++;
		else if (*at == '>' || *at == ')')
			depth--;
		else if (!depth && at[0] == ':' && at[1] != ':' && at[1] != '<')
			start = at + 1;
	}
	return g_strndup(start, strcspn(start, "<(:"));
}

bool name_equal_but_for_spaces(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, " ");
		b += strspn(b, " ");
		if (*a != *b || !*a)
			return *a == *b;
	}
}

void name_suggest(const char *name, const char *file, const char *remark)
{
	g_autofree char *whole = g_strconcat(name, file ? "@" : NULL, file, NULL);
	g_autofree char *quoted = shell_quote_if_needed(whole);

	if (remark)
		suggest("%s  (%s)", quoted, remark);
	else
		suggest("%s", quoted);
}

/* Levenshtein's distance, whatever the case. Anything above EDITS_MAX only means "far". */
static unsigned int edits_between(const char *a, const char *b)
{
	const size_t rows = strlen(a), columns = strlen(b);
	unsigned int row[COMPARED_MAX + 1];

	if (columns > COMPARED_MAX || rows > columns + EDITS_MAX || columns > rows + EDITS_MAX)
		return EDITS_MAX + 1;

	for (unsigned int j = 0; j <= columns; j++)
		row[j] = j;
	for (size_t i = 0; i < rows; i++) {
		unsigned int diagonal = row[0]++;

		for (size_t j = 1; j <= columns; j++) {
			const unsigned int changed =
				diagonal + (g_ascii_tolower(a[i]) != g_ascii_tolower(b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[columns];
}

/* At equal edits, the whole name is nearer than its last component. A substring comes last. */
static unsigned int distance_to(const struct nearest *nearest, const char *name)
{
	g_autofree char *last = name_last_component(name);
	const size_t length = strlen(nearest->last);
	const unsigned int allowed = (unsigned int)MIN(EDITS_MAX, (length + 1) / 3);
	const unsigned int edits = edits_between(last, nearest->last);

	if (edits <= allowed)
		return 2 * edits + (edits_between(name, nearest->wanted) > edits);
	if (length >= SUBSTRING_MIN && strstr(last, nearest->last))
		return 2 * (EDITS_MAX + 1);
	return UINT_MAX;
}

struct nearest nearest_to(const char *wanted)
{
	return (struct nearest){
		.wanted = wanted,
		.last = name_last_component(wanted),
		.distance = UINT_MAX - 1,
	};
}

static void nearest_clear(struct nearest *nearest)
{
	while (nearest->count)
		g_free(nearest->best[--nearest->count].name);
}

void nearest_release(struct nearest *nearest)
{
	nearest_clear(nearest);
	g_free(nearest->last);
}

void nearest_offer(struct nearest *nearest, const char *name, const void *item)
{
	const unsigned int distance = distance_to(nearest, name);

	if (distance > nearest->distance)
		return;
	if (distance < nearest->distance)
		nearest_clear(nearest);
	nearest->distance = distance;

	for (unsigned int i = 0; i < nearest->count; i++)
		if (!strcmp(nearest->best[i].name, name))
			return;
	if (nearest->count < NEAREST_MAX) {
		nearest->best[nearest->count].name = g_strdup(name);
		nearest->best[nearest->count++].item = item;
	}
}
