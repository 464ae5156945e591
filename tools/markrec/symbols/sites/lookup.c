// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "base/hash.h"
#include "symbols/sites/lookup.h"

#define CHOICES_SHOWN 8

static bool is_named(struct definition *function, const char *name)
{
	g_autofree char *full = NULL;
	size_t length;

	if (!strcmp(function->symbol, name))
		return true;
	if (!definition_is_whole(function))
		return false;
	if (function->clone && name_clone_kind(function->symbol, &length) &&
	    !strncmp(function->symbol, name, length) && !name[length])
		return true;
	if (name_equal_but_for_spaces(definition_name(function), name))
		return true;
	if (!strchr(name, '('))
		return false;
	full = name_demangle(function->symbol, true);
	return name_equal_but_for_spaces(full, name);
}

/* A text that the symbol must contain, to spare demangling the rest. Mangling abbreviates std. */
static char *required_text(const char *name)
{
	char *last = name_last_component(name);

	if (strstr(name, "operator") || g_str_has_prefix(name, "std::") || !g_str_is_ascii(last) ||
	    strpbrk(last, "~{ "))
		*last = '\0';
	return last;
}

static void add_once(GPtrArray *found, struct definition *function)
{
	const struct definition *last = found->len ? found->pdata[found->len - 1] : NULL;

	if (!last || last->address != function->address || last->binary != function->binary)
		g_ptr_array_add(found, function);
}

static GPtrArray *find_in(struct binary *binary, const char *name)
{
	g_autofree char *required = required_text(name);
	GPtrArray *found = g_ptr_array_new();

	array_for_each(struct definition, function, definitions_of_functions(binary))
		if (strstr(function->symbol, required) && is_named(function, name))
			add_once(found, function);
	return found;
}

static bool are_overloads(const struct definition *a, const struct definition *b)
{
	g_autofree char *first = name_demangle(a->symbol, true);
	g_autofree char *second = name_demangle(b->symbol, true);

	return strcmp(first, second);
}

/* Each unit has its own clones of a C++ inline function, and of a Rust generic. */
static bool may_be_static(const struct definition *function)
{
	const char *symbol = function->symbol;
	g_autofree char *last = NULL, *marked = NULL;

	if (!function->source || strstr(symbol, ".lto_priv"))
		return false;
	if (!g_str_has_prefix(symbol, "_Z"))
		return !g_str_has_prefix(symbol, "_R");

	last = name_last_component(definition_name((struct definition *)function));
	marked = g_strdup_printf("L%zu%s", strlen(last), last);
	return strstr(symbol, "_GLOBAL__N") || strstr(symbol, marked);
}

/*
 * What tells functions of one name and signature apart: a static's source, or NULL for the global.
 * A clone is always local, and belongs to the global unless its own source has the original.
 */
static const char *owner_of(const struct definition *function, const GPtrArray *matches)
{
	bool has_global = false;

	if (!may_be_static(function))
		return NULL;
	if (!function->clone)
		return function->source;
	pointers_for_each(const struct definition, other, matches) {
		if (!other->clone && other->source == function->source && !other->is_global)
			return may_be_static(other) ? function->source : NULL;
		has_global |= !other->clone && !other->source;
	}
	return has_global ? NULL : function->source;
}

/* Of one binary's matches, keeps those that the name means. Returns false if that is unclear. */
static bool narrow(const GPtrArray *matches, GPtrArray *kept)
{
	const struct definition *first = matches->pdata[0];
	bool has_current = false, has_global = false;

	pointers_for_each(const struct definition, function, matches) {
		if (function != first && are_overloads(first, function))
			return false;
		has_current |= !function->is_old_version;
		has_global |= function->is_global && !function->is_old_version;
	}
	pointers_for_each(struct definition, function, matches) {
		const char *owner = owner_of(function, matches);

		if ((function->is_old_version && has_current) || (owner && has_global))
			continue;
		if (kept->len && owner != owner_of(kept->pdata[0], matches))
			return false;
		g_ptr_array_add(kept, function);
	}
	return true;
}

/* Gives the name to those of the group that it leads to, unless they have one. */
static void spell_group(GHashTable *names, const GPtrArray *group, const char *name)
{
	g_autoptr(GPtrArray) kept = g_ptr_array_new();

	if (!narrow(group, kept))
		return;
	pointers_for_each(struct definition, function, kept)
		if (!g_hash_table_contains(names, &function->address))
			g_hash_table_insert(names, &function->address, g_strdup(name));
}

static void spell_overloads(GHashTable *names, const GPtrArray *namesakes)
{
	g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							     (GDestroyNotify)g_ptr_array_unref);
	GHashTableIter iterator;
	void *full, *group;

	pointers_for_each(struct definition, function, namesakes) {
		g_autofree char *name = name_demangle(function->symbol, true);

		group = g_hash_table_lookup(groups, name);
		if (!group) {
			group = g_ptr_array_new();
			g_hash_table_insert(groups, g_steal_pointer(&name), group);
		}
		g_ptr_array_add(group, function);
	}
	for (g_hash_table_iter_init(&iterator, groups);
	     g_hash_table_iter_next(&iterator, &full, &group);)
		if (strchr(full, '('))
			spell_group(names, group, full);
}

GStrv lookup_spell(const GPtrArray *namesakes)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(hash_u64, g_int64_equal, NULL, g_free);
	GStrv spelled = g_new0(char *, namesakes->len + 1), next = spelled;

	spell_group(names, namesakes, definition_name(namesakes->pdata[0]));
	if (g_hash_table_size(names) < namesakes->len)
		spell_overloads(names, namesakes);
	pointers_for_each(const struct definition, function, namesakes) {
		const char *name = g_hash_table_lookup(names, &function->address);

		*next++ = name ? g_strdup(name) : g_strdup_printf("0x%" PRIx64, function->address);
	}
	return spelled;
}

/* Suggests each function among one binary's matches, until so many have been shown. */
static void suggest_choices(const GPtrArray *matches, bool with_file, unsigned int *shown)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_auto(GStrv) names = matches->len ? lookup_spell(matches) : NULL;

	for (unsigned int i = 0; i < matches->len && *shown < CHOICES_SHOWN; i++) {
		struct definition *function = matches->pdata[i];
		const bool is_address = g_str_has_prefix(names[i], "0x");
		g_autofree char *remark = is_address ? definition_describe(function) : NULL;

		if (!g_hash_table_add(seen, names[i]))
			continue;
		name_suggest(names[i], with_file || is_address ? function->binary->label : NULL,
			     remark);
		++*shown;
	}
}

/* The program's own comes before a library's, and then a global before a static. */
static unsigned int rank_of(const GPtrArray *matches)
{
	unsigned int rank = 0;

	pointers_for_each(const struct definition, function, matches)
		rank = MAX(rank, 1U + 2 * function->binary->is_program +
					 (function->is_global && !function->is_old_version));
	return rank;
}

/* Each element is the matches of one binary. Returns the only one of the best rank, or NULL. */
static const GPtrArray *choose_binary(const GPtrArray *candidates, const char *name)
{
	unsigned int best = 0, count = 0, shown = 0;
	const GPtrArray *chosen = NULL;

	pointers_for_each(const GPtrArray, matches, candidates)
		best = MAX(best, rank_of(matches));
	pointers_for_each(const GPtrArray, matches, candidates) {
		if (rank_of(matches) == best) {
			chosen = matches;
			count++;
		}
	}
	if (count == 1)
		return chosen;

	note("%s is ambiguous: %u files define it", name, count);
	pointers_for_each(const GPtrArray, matches, candidates)
		if (rank_of(matches) == best)
			suggest_choices(matches, true, &shown);
	return NULL;
}

/* Otherwise the user could wait in vain for calls of a namesake. */
static void note_passed_over(const GPtrArray *candidates, const GPtrArray *found, const char *name)
{
	const struct definition *chosen = found->pdata[0];

	pointers_for_each(const GPtrArray, matches, candidates) {
		pointers_for_each(const struct definition, other, matches) {
			const bool is_beside = other->binary == chosen->binary;

			if (is_beside ? g_ptr_array_find((GPtrArray *)found, other, NULL) :
					!other->is_global || other->is_old_version)
				continue;
			note("%s is taken from %s; %s, 0x%" PRIx64 "@%s, is not probed", name,
			     chosen->binary->label,
			     other->is_old_version ? "its older version" : "another of that name",
			     other->address, other->binary->label);
			return;
		}
	}
}

int lookup_name(const GPtrArray *binaries, const char *name, GPtrArray *found)
{
	g_autoptr(GPtrArray) candidates =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	const GPtrArray *chosen;
	unsigned int shown = 0;

	pointers_for_each(struct binary, binary, binaries) {
		g_autoptr(GPtrArray) matches = find_in(binary, name);

		if (matches->len)
			g_ptr_array_add(candidates, g_steal_pointer(&matches));
	}
	if (!candidates->len)
		return -ENOENT;

	chosen = choose_binary(candidates, name);
	if (!chosen)
		return -EINVAL;
	if (!narrow(chosen, found)) {
		note("%s is ambiguous: %s has %u functions of that name", name,
		     ((const struct definition *)chosen->pdata[0])->binary->path, chosen->len);
		suggest_choices(chosen, candidates->len > 1, &shown);
		return -EINVAL;
	}
	note_passed_over(candidates, found, name);
	return 0;
}

bool lookup_glob_matches(struct definition *function, const char *glob)
{
	return definition_is_whole(function) &&
	       (!fnmatch(glob, definition_name(function), 0) ||
		(*glob == '_' && !fnmatch(glob, function->symbol, 0)));
}

void lookup_glob(const GPtrArray *binaries, const char *glob, GPtrArray *found)
{
	pointers_for_each(struct binary, binary, binaries)
		array_for_each(struct definition, function, definitions_of_functions(binary))
			if (lookup_glob_matches(function, glob))
				add_once(found, function);
}

bool lookup_suggest_nearest(const GPtrArray *binaries, const char *name)
{
	struct nearest nearest = nearest_to(name);
	unsigned int shown = 0;

	pointers_for_each(struct binary, binary, binaries)
		array_for_each(struct definition, function, definitions_of_functions(binary))
			if (definition_is_whole(function))
				nearest_offer(&nearest, definition_name(function), function);

	for (unsigned int i = 0; i < nearest.count; i++) {
		const struct definition *function = nearest.best[i].item;
		g_autoptr(GPtrArray) matches = find_in(function->binary, nearest.best[i].name);

		suggest_choices(matches, !function->binary->is_program, &shown);
	}
	nearest_release(&nearest);
	return shown;
}
