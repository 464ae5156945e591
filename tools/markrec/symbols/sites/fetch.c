// SPDX-License-Identifier: GPL-2.0
/* Writes the expressions that kernel/trace/trace_probe.c parses. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "symbols/sites/definitions.h"
#include "symbols/sites/got.h"
#include "symbols/sites/stapsdt.h"

#define ARM64_REGISTER_ARGUMENTS 8

#define set_expression(fetch, ...) \
	g_snprintf((fetch)->expression, sizeof((fetch)->expression), __VA_ARGS__)

static struct fetch word_at(const struct binary *binary, const char *on_x86, const char *on_arm64)
{
	struct fetch fetch = { .size = sizeof(uint64_t) };

	set_expression(&fetch, "%s", binary->machine == EM_X86_64 ? on_x86 : on_arm64);
	return fetch;
}

struct fetch fetch_stack_pointer(const struct binary *binary)
{
	return word_at(binary, "%sp", "%sp");
}

struct fetch fetch_return_address(const struct binary *binary)
{
	return word_at(binary, "$stack0", "%x30");
}

struct fetch fetch_return_value(const struct binary *binary)
{
	return word_at(binary, "%ax", "%x0");
}

static int fetch_by_abi(const struct probe_target *target, unsigned int index, struct fetch *fetch)
{
	static const char *const x86_registers[] = { "di", "si", "dx", "cx", "r8", "r9" };
	const unsigned int x86_count = G_N_ELEMENTS(x86_registers);

	if (target->has_changed_arguments)
		return fail(
			-ENOTSUP,
			"cannot read arg%u of %s: the compiler made a copy of it with other arguments",
			index, target->name);

	*fetch = (struct fetch){ .size = sizeof(uint64_t) };
	if (target->binary->machine == EM_AARCH64 && index < ARM64_REGISTER_ARGUMENTS)
		set_expression(fetch, "%%x%u", index);
	else if (target->binary->machine == EM_AARCH64)
		set_expression(fetch, "$stack%u", index - ARM64_REGISTER_ARGUMENTS);
	else if (index < x86_count)
		set_expression(fetch, "%%%s", x86_registers[index]);
	else /* above the return address */
		set_expression(fetch, "$stack%u", index - x86_count + 1);
	return 0;
}

/*
 * The kernel reads @+OFFSET at the probe's address, less the probe's file offset, plus OFFSET. Data
 * is mapped at another distance from its file offset than code is, and .bss has none.
 */
static void set_address(struct fetch *fetch, const struct binary *binary, const struct site *site,
			uint64_t address)
{
	const uint64_t offset = address - binary_address_of(binary, site->offset) + site->offset;

	if ((int64_t)offset < 0)
		set_expression(fetch, "@+-0x%" PRIx64, -offset);
	else
		set_expression(fetch, "@+0x%" PRIx64, offset);
}

/* Returns why the name leads to no single variable, or NULL. */
static const char *find_variable(struct binary *binary, const char *name, bool prefers_global,
				 const struct definition **found)
{
	bool is_ambiguous = false;

	*found = NULL;
	array_for_each(struct definition, variable, definitions_of_variables(binary)) {
		if (strcmp(variable->symbol, name) != 0 &&
		    strcmp(definition_name(variable), name) != 0)
			continue;
		is_ambiguous |= *found && (*found)->address != variable->address;
		*found = variable;
		if (prefers_global && variable->is_global && !variable->is_old_version) {
			is_ambiguous = false;
			break;
		}
	}
	if (!*found)
		return definitions_are_stripped(binary) ?
			       "the file is stripped, and exports no such variable" :
			       "the file has no such variable";
	if (is_ambiguous)
		return "the file has several variables of that name";
	return (*found)->type == STT_TLS ? "it is a thread-local variable" : NULL;
}

static const char *fetch_operand(struct binary *binary, const struct site *site,
				 const struct operand *operand, struct fetch *fetch)
{
	const struct definition *variable;
	const char *problem = NULL;

	*fetch = (struct fetch){ .size = operand->size, .is_signed = operand->is_signed };
	switch (operand->kind) {
	case OPERAND_CONSTANT:
		set_expression(fetch, "\\%" PRId64, operand->number);
		break;
	case OPERAND_REGISTER:
		set_expression(fetch, "%%%s", operand->name);
		break;
	case OPERAND_MEMORY:
		set_expression(fetch, "%+" PRId64 "(%%%s)", operand->number, operand->name);
		break;
	case OPERAND_SYMBOL:
		problem = find_variable(binary, operand->name, false, &variable);
		if (!problem)
			set_address(fetch, binary, site,
				    variable->address + (uint64_t)operand->number);
		break;
	}
	return problem;
}

int fetch_argument(const struct probe_target *target, const struct site *site, unsigned int index,
		   struct fetch *fetch)
{
	const char *arguments = site->arguments, *problem;
	struct operand operand;

	if (site->role != SITE_POINT)
		return fetch_by_abi(target, index, fetch);

	for (unsigned int count = 0;; count++) {
		if (!stapsdt_next_argument(target->binary->machine, &arguments, &operand))
			return fail(-EINVAL, "cannot read arg%u of %s: it has %u argument%s%s",
				    index, target->name, count, count == 1 ? "" : "s",
				    count ? ", and the first is arg0" : "");
		if (count == index)
			break;
	}
	problem = operand.problem ?: fetch_operand(target->binary, site, &operand, fetch);
	if (problem)
		return fail(-ENOTSUP, "cannot read arg%u of %s, which is %s: %s", index,
			    target->name, operand.text, problem);
	return 0;
}

static void suggest_variables(struct binary *binary, const char *name)
{
	struct nearest nearest = nearest_to(name);

	array_for_each(struct definition, variable, definitions_of_variables(binary))
		nearest_offer(&nearest, definition_name(variable), variable);
	for (unsigned int i = 0; i < nearest.count; i++)
		name_suggest(nearest.best[i].name, NULL, NULL);
	nearest_release(&nearest);
}

int fetch_variable(const struct probe_target *target, const struct site *site, const char *name,
		   struct fetch *fetch)
{
	struct binary *binary = target->binary;
	const struct definition *variable;
	const char *problem = find_variable(binary, name, true, &variable);
	struct fetch pointer;
	uint64_t slot;

	if (problem) {
		note("cannot read %s in %s: %s", name, binary->path, problem);
		if (!variable)
			suggest_variables(binary, name);
		return -ENOENT;
	}
	if (variable->size > sizeof(uint64_t) || __builtin_popcountll(variable->size) != 1)
		return fail(-ENOTSUP,
			    "cannot read %s in %s: it has %" PRIu64
			    " bytes, so it is no integer or pointer",
			    name, binary->path, variable->size);

	/* A program that uses a library's variable may have the only live copy of it. */
	*fetch = (struct fetch){ .size = (uint8_t)variable->size };
	slot = got_slot_of_variable(binary, variable->address);
	set_address(slot ? &pointer : fetch, binary, site, slot ?: variable->address);
	if (slot)
		set_expression(fetch, "+0(%s)", pointer.expression);
	return 0;
}
