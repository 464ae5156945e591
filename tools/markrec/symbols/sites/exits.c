// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "symbols/sites/body.h"
#include "symbols/sites/definitions.h"
#include "symbols/sites/exits.h"

struct followed {
	const struct body *body;
	unsigned int depth;
};

struct search {
	struct binary *binary;
	uint64_t entry;
	GArray *followed; /* the function itself, then its callees, breadth first */
	GArray *sites;
	unsigned int reserved; /* the most sites that the followed functions can need */
	bool has_return;
	struct exits_report report;
};

/* A return from these is not the end of the call that the stack pointer suggests. */
static bool switches_stacks(struct binary *binary, uint64_t entry)
{
	static const char *const names[] = {
		"setjmp",
		"sigsetjmp",
		"longjmp",
		"siglongjmp",
		"longjmp_chk",
		"vfork",
		"clone",
		"clone3",
		"getcontext",
		"setcontext",
		"swapcontext",
		"jump_fcontext",
		"ontop_fcontext",
		"morestack",
		"Unwind_RaiseException",
		"Unwind_Resume",
		"Unwind_Resume_or_Rethrow",
		"Unwind_ForcedUnwind",
		NULL,
	};

	for (struct definition *alias = definition_at(binary, entry); alias;
	     alias = definition_next_alias(alias))
		if (g_strv_contains(names, alias->symbol + strspn(alias->symbol, "_")))
			return true;
	return false;
}

static unsigned int sites_needed(const struct body *body)
{
	unsigned int count = 1;

	array_for_each(const struct way_out, way, body->ways_out)
		count += way->fall_through ? 2 : 1;
	return count;
}

static void add_followed(struct search *search, const struct body *body, unsigned int depth)
{
	const struct followed followed = { .body = body, .depth = depth };

	search->reserved += sites_needed(body);
	g_array_append_val(search->followed, followed);
}

static bool follow(struct search *search, uint64_t callee, unsigned int depth)
{
	g_autofree char *bad_entry = NULL;
	const struct body *body;

	array_for_each(const struct followed, known, search->followed)
		if (known->body->entry == callee)
			return true;
	if (!callee || depth > SITES_MAX_TAIL_CALL_DEPTH || switches_stacks(search->binary, callee))
		return false;

	body = body_at(search->binary, callee);
	bad_entry = body_check_entry(search->binary, callee);
	if (body->problem || bad_entry ||
	    search->reserved + sites_needed(body) > SITES_MAX_PER_FUNCTION)
		return false;
	add_followed(search, body, depth);
	return true;
}

static void add_site(struct search *search, enum site_role role, uint64_t address, uint64_t target)
{
	struct site site = { .role = role };

	binary_offset_of(search->binary, address, 1, 0, &site.offset);
	if (target)
		binary_offset_of(search->binary, target, 1, 0, &site.target);
	g_array_append_val(search->sites, site);
}

static char *callee_name(struct binary *binary, const struct way_out *way)
{
	struct definition *callee = way->callee ? definition_at(binary, way->callee) : NULL;

	if (way->import)
		return name_demangle(way->import, false);
	if (callee)
		return g_strdup(definition_name(callee));
	return way->callee ? g_strdup_printf("0x%" PRIx64, way->callee) : NULL;
}

/* The first is told, but a named callee is of more use than an indirect jump. */
static void lose_track(struct search *search, const struct way_out *way)
{
	struct exits_report *report = &search->report;

	if (report->callee)
		return;
	report->callee = callee_name(search->binary, way);
	g_free(report->caveat);
	report->caveat = g_strdup_printf("a tail call to %s%s", report->callee ?: "an ifunc",
					 way->import ? "@plt" : "");
}

static void take_jump(struct search *search, const struct way_out *way, unsigned int depth)
{
	if (way->unprobeable && way->callee == search->entry && !search->report.problem) {
		search->report.problem = g_strdup_printf("it loops back to its entry at 0x%" PRIx64
							 ", where the kernel cannot probe %s",
							 way->address, way->unprobeable);
	} else if (!way->unprobeable && follow(search, way->callee, depth + 1)) {
		add_site(search, SITE_TAIL_CALL, way->address, way->callee);
		if (way->fall_through)
			add_site(search, SITE_FALL_THROUGH, way->fall_through, 0);
	} else {
		if (!way->unprobeable && !way->fall_through)
			add_site(search, SITE_LEAVE, way->address, 0);
		lose_track(search, way);
	}
}

static void take_indirect_jump(struct search *search, const struct way_out *way)
{
	if (!way->unprobeable)
		add_site(search, SITE_MAY_LEAVE, way->address, 0);
	if (!search->report.caveat)
		search->report.caveat = g_strdup("an indirect jump");
}

/* Without a site at its entry, a later call of a callee could pass for the tail call's rest. */
static void take_body(struct search *search, struct followed followed)
{
	if (followed.depth)
		add_site(search, SITE_TAIL_ENTRY, followed.body->entry, 0);
	array_for_each(const struct way_out, way, followed.body->ways_out) {
		if (way->is_return) {
			add_site(search, followed.depth ? SITE_TAIL_RETURN : SITE_RETURN,
				 way->address, 0);
			search->has_return = true;
		} else if (way->is_indirect) {
			take_indirect_jump(search, way);
		} else {
			take_jump(search, way, followed.depth);
		}
	}
}

static int site_compare(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->role, b->role);
}

/* Functions in assembly may share code. A jump or a return then keeps its first role. */
static void append_sorted(GArray *sites, GArray *found)
{
	const struct site *last = NULL;

	g_array_sort(found, site_compare);
	array_for_each(const struct site, site, found) {
		if (!last || last->offset != site->offset ||
		    (last->role < SITE_TAIL_CALL && site->role != last->role))
			g_array_append_val(sites, *site);
		last = site;
	}
}

static char *check_body(struct binary *binary, const struct body *body)
{
	if (switches_stacks(binary, body->entry))
		return g_strdup("it returns twice or switches stacks");
	if (body->problem)
		return g_strdup(body->problem);
	if (sites_needed(body) > SITES_MAX_PER_FUNCTION)
		return g_strdup_printf("it needs %u probes, and the limit is %d",
				       sites_needed(body), SITES_MAX_PER_FUNCTION);
	return NULL;
}

static char *explain_no_return(const struct exits_report *report)
{
	if (!report->caveat)
		return g_strdup("it never returns");
	return g_strdup_printf("it always leaves by %s, which cannot be followed", report->caveat);
}

struct exits_report exits_find(struct binary *binary, uint64_t entry, GArray *sites)
{
	g_autoptr(GArray) followed = array_of(struct followed);
	g_autoptr(GArray) found = array_of(struct site);
	const struct body *body = body_at(binary, entry);
	struct search search = {
		.binary = binary,
		.entry = entry,
		.followed = followed,
		.sites = found,
		.report.problem = check_body(binary, body),
	};

	if (search.report.problem)
		return search.report;

	add_followed(&search, body, 0);
	for (unsigned int i = 0; i < followed->len; i++)
		take_body(&search, *array_at(struct followed, followed, i));
	if (!search.has_return && !search.report.problem)
		search.report.problem = explain_no_return(&search.report);
	if (!search.report.problem)
		append_sorted(sites, found);
	return search.report;
}

void exits_report_release(struct exits_report *report)
{
	g_free(report->problem);
	g_free(report->callee);
	g_free(report->caveat);
}
