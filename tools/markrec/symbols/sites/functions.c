// SPDX-License-Identifier: GPL-2.0
/* Makes targets of the functions that a name means, or says why it cannot. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "base/shell_quote.h"
#include "symbols/sites/binaries.h"
#include "symbols/sites/body.h"
#include "symbols/sites/exits.h"
#include "symbols/sites/frames.h"
#include "symbols/sites/inlined.h"
#include "symbols/sites/lookup.h"

/* How much .debug_info is read: little for a mere note, and more to explain a failure. */
#define DWARF_FOR_NOTE (16 << 20)
#define DWARF_FOR_ERROR (256 << 20)

#define IMPLEMENTATIONS_SHOWN 24

struct request {
	struct binaries *binaries;
	const GPtrArray *selected;
	const char *name;
	bool with_exits;
	GPtrArray *targets;
};

static bool is_go_program(const struct binary *binary)
{
	return binary_has_section(binary, ".go.buildinfo") ||
	       binary_has_section(binary, ".note.go.buildid") ||
	       binary_has_section(binary, ".gopclntab");
}

static char *check_entry(const struct definition *function)
{
	if (!binary_use(function->binary))
		return g_strdup(function->binary->problem);
	if (function->type == STT_GNU_IFUNC)
		return g_strdup("it is an ifunc, which only chooses an implementation at start-up");
	/* The C functions in a Go program have FDEs, and are like any others. */
	if (!frames_find(function->binary, function->address) && is_go_program(function->binary))
		return g_strdup(
			"it is a Go function, and goroutines move between threads and stacks");
	if (function->clone == CLONE_COLD)
		return g_strdup("it is the cold part of a function, and is never called");
	return body_check_entry(function->binary, function->address);
}

/* A loop that starts at the entry would pass for a call at each turn. */
static char *check_loop(const struct definition *function)
{
	array_for_each(const struct way_out, way,
		       body_at(function->binary, function->address)->ways_out)
		if (!way->is_return && way->callee == function->address)
			return g_strdup("a loop");
	return NULL;
}

/* Adds a target, unless the report has a problem. */
static struct exits_report add_function(const struct request *request, struct definition *function)
{
	struct exits_report report = { .problem = check_entry(function) };
	g_autoptr(GArray) sites = array_of(struct site);
	struct site entry = { .role = SITE_ENTRY };
	struct probe_target *target;

	binary_offset_of(function->binary, function->address, 1, PF_X, &entry.offset);
	g_array_append_val(sites, entry);
	if (!report.problem && request->with_exits)
		report = exits_find(function->binary, function->address, sites);
	else if (!report.problem)
		report.caveat = check_loop(function);
	if (report.problem)
		return report;

	target = binaries_add_target(request->binaries, function->binary,
				     definition_is_whole(function) ? definition_name(function) :
								     function->symbol,
				     g_steal_pointer(&sites));
	target->has_changed_arguments = function->clone >= CLONE_CHANGED;
	g_ptr_array_add(request->targets, target);
	return report;
}

/* glibc names them __NAME_VARIANT, and gcc's target_clones NAME.VARIANT. */
static void suggest_implementations(struct definition *ifunc)
{
	g_autofree char *by_glibc = g_strconcat("__", ifunc->symbol, "_", NULL);
	g_autofree char *by_gcc = g_strconcat(ifunc->symbol, ".", NULL);
	g_autoptr(GString) names = g_string_new(NULL);
	unsigned int count = 0;

	array_for_each(const struct definition, other, definitions_of_functions(ifunc->binary))
		if (other->type == STT_FUNC && other->address != ifunc->address &&
		    definition_is_whole(other) && !strstr(other->symbol, "_chk") &&
		    (g_str_has_prefix(other->symbol, by_glibc) ||
		     g_str_has_prefix(other->symbol, by_gcc)) &&
		    count++ < IMPLEMENTATIONS_SHOWN)
			g_string_append_printf(names, " %s", other->symbol);
	if (count)
		suggest("the implementation that this CPU uses, of:%s", names->str);
	else
		suggest("a caller, or the debug symbols of %s, which name the implementations",
			ifunc->binary->path);
}

static int refuse(const struct request *request, struct definition *function,
		  const struct exits_report *report)
{
	g_autofree char *at_entry = check_entry(function);
	g_autofree char *quoted = shell_quote_if_needed(request->name);

	note("cannot probe %s in %s: %s", function->clone ? function->symbol : request->name,
	     function->binary->path, report->problem);
	if (function->type == STT_GNU_IFUNC)
		suggest_implementations(function);
	if (report->callee)
		name_suggest(report->callee, NULL, "the callee");
	if (!at_entry)
		suggest("--mark %s, which needs only the entry", quoted);
	return -ENOTSUP;
}

static void note_caveat(const struct request *request, const char *name, const char *caveat)
{
	if (request->with_exits)
		note("%s can end in %s, which cannot be followed: such instances are reported as unended",
		     name, caveat);
	else
		note("%s starts with %s, so each turn of that is marked like a call", name, caveat);
}

static int add_or_refuse(const struct request *request, struct definition *function)
{
	struct exits_report report = add_function(request, function);
	const int err = report.problem ? refuse(request, function, &report) : 0;

	if (!err && report.caveat)
		note_caveat(request, definition_name(function), report.caveat);
	exits_report_release(&report);
	return err;
}

static struct definition *find_split_part(struct binary *binary, const char *name)
{
	array_for_each(struct definition, part, definitions_of_functions(binary))
		if (part->clone == CLONE_PART && !strcmp(definition_name(part), name))
			return part;
	return NULL;
}

static void note_inlined_calls(struct definition *function)
{
	const char *name = definition_name(function);
	const struct definition *part = find_split_part(function->binary, name);
	g_autofree char *caller = NULL;

	if (!definition_is_whole(function))
		return;
	if (part) {
		note("the compiler split %s: callers that inlined its start go straight to %s, and are not seen",
		     name, part->symbol);
		return;
	}
	caller = inlined_find_caller(function->binary, name, DWARF_FOR_NOTE);
	if (caller)
		note("%s is also inlined, for one into %s: those calls are not seen", name, caller);
}

/* A clone that cannot be probed, such as one that only aborts, does not rule out the others. */
static int add_clones(const struct request *request, const GPtrArray *functions)
{
	const unsigned int before = request->targets->len;
	int err = 0;

	if (functions->len > SITES_MAX_FUNCTIONS)
		return fail(-E2BIG, "%s has %u copies, and the limit is %d", request->name,
			    functions->len, SITES_MAX_FUNCTIONS);
	pointers_for_each(struct definition, function, functions)
		err = add_or_refuse(request, function) ?: err;
	if (request->targets->len == before)
		return err;
	if (err)
		note("the other copies of %s are probed", request->name);
	note_inlined_calls(functions->pdata[0]);
	return 0;
}

/* How many functions of a glob have something in common, and the first of them. */
struct tally {
	unsigned int count;
	const char *name;
	char *reason;
};

static void tally_add(struct tally *tally, struct definition *function, const char *reason)
{
	if (!tally->count++) {
		tally->name = definition_name(function);
		tally->reason = g_strdup(reason);
	}
}

static int add_matches(const struct request *request, const GPtrArray *functions)
{
	struct tally skipped = {}, flagged = {};

	if (functions->len > SITES_MAX_FUNCTIONS) {
		note("%s matches %u functions, and the limit is %d", request->name, functions->len,
		     SITES_MAX_FUNCTIONS);
		suggest("a narrower glob, or GLOB@FILE");
		return -E2BIG;
	}
	pointers_for_each(struct definition, function, functions) {
		struct exits_report report = add_function(request, function);

		if (report.problem)
			tally_add(&skipped, function, report.problem);
		else if (report.caveat)
			tally_add(&flagged, function, report.caveat);
		exits_report_release(&report);
	}
	if (skipped.count)
		note("%u of the %u functions that match %s cannot be probed, such as %s: %s",
		     skipped.count, functions->len, request->name, skipped.name, skipped.reason);
	if (flagged.count)
		note_caveat(request, flagged.name, flagged.reason);
	if (flagged.count > 1)
		note("the same goes for %u more of the functions that match %s", flagged.count - 1,
		     request->name);
	g_free(skipped.reason);
	g_free(flagged.reason);
	return skipped.count == functions->len ? -ENOTSUP : 0;
}

static struct binary *binary_for_address(const struct request *request)
{
	struct binary *first = request->selected->pdata[0];
	const struct binary *second =
		request->selected->len > 1 ? request->selected->pdata[1] : NULL;

	if (!second || (first->is_program && !second->is_program))
		return first;
	note("%s is ambiguous: it could be an address in any of %u files", request->name,
	     request->selected->len);
	name_suggest(request->name, first->label, NULL);
	return NULL;
}

static int add_address(const struct request *request, uint64_t address)
{
	struct binary *binary = binary_for_address(request);
	struct definition nameless = { .binary = binary, .address = address, .type = STT_FUNC };
	struct definition *function;
	const struct fde *fde;
	uint64_t start;

	if (!binary || !binary_use(binary))
		return -EINVAL;
	function = definition_at(binary, address);
	fde = binary_is_code(binary, address) ? frames_find(binary, address) : NULL;
	if (!function && !fde)
		return fail(-ENOENT,
			    "neither a symbol nor .eh_frame shows a function at %s in %s%s",
			    request->name, binary->path,
			    is_go_program(binary) ? ", whose Go functions cannot be probed" : "");

	start = function ? function->address : fde->start;
	if (start != address) {
		note("%s is not the start of a function in %s", request->name, binary->path);
		suggest("0x%" PRIx64 "@%s", start, binary->label);
		return -EINVAL;
	}
	nameless.name = nameless.symbol = request->name;
	if (!function && frames_is_live(binary, address))
		nameless.clone = CLONE_COLD;
	return add_or_refuse(request, function ?: &nameless);
}

static bool explain_inlined(struct binary *binary, const char *name)
{
	const struct definition *part = find_split_part(binary, name);
	g_autofree char *caller = part ? NULL : inlined_find_caller(binary, name, DWARF_FOR_ERROR);

	if (!part && !caller)
		return false;
	note("cannot probe %s in %s: it is only inlined", name, binary->path);
	name_suggest(part ? part->symbol : caller, binary->is_program ? NULL : binary->label,
		     part ? "what is left after its first tests" : "a caller");
	suggest("rebuilding with the function marked noinline");
	return true;
}

static int refuse_unknown(const struct request *request, bool is_glob)
{
	g_autofree char *where = binaries_describe(request->selected);
	struct binary *first = request->selected->pdata[0];

	for (unsigned int i = 0; !is_glob && i < MIN(request->selected->len, BINARIES_KEPT_OPEN);
	     i++)
		if (explain_inlined(request->selected->pdata[i], request->name))
			return -ENOENT;

	note("no function %s %s in %s", is_glob ? "matches" : "is named", request->name, where);
	binaries_note_unread(request->binaries);
	if (is_go_program(first))
		note("%s is a Go program, and Go functions cannot be probed", first->path);
	else if (definitions_are_stripped(first))
		note("%s is stripped: without its debug file, only exported functions have names",
		     first->path);
	if (is_glob || !lookup_suggest_nearest(request->selected, request->name)) {
		g_autofree char *quoted = shell_quote_if_needed(first->path);

		suggest("markrec list functions %s", quoted);
	}
	return -ENOENT;
}

static int add_named(const struct request *request)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	/* A name is tried first, since "f(char*)" and "operator[]" are not meant as globs. */
	const int err = lookup_name(request->selected, request->name, found);
	const bool is_glob = strpbrk(request->name, "*?[");

	if (err != -ENOENT)
		return err ?: add_clones(request, found);
	if (is_glob)
		lookup_glob(request->selected, request->name, found);
	if (found->len)
		return add_matches(request, found);
	return refuse_unknown(request, is_glob && !strchr(request->name, '('));
}

int sites_find_functions(struct binaries *binaries, const char *name, const char *file,
			 bool with_exits, GPtrArray *targets)
{
	g_autoptr(GPtrArray) selected = binaries_select(binaries, file, definitions_read);
	const struct request request = { binaries, selected, name, with_exits, targets };
	guint64 address;

	if (!selected)
		return -ENOENT;
	if (g_str_has_prefix(name, "0x") &&
	    g_ascii_string_to_unsigned(name + 2, 16, 0, UINT64_MAX, &address, NULL))
		return add_address(&request, address);
	return add_named(&request);
}
