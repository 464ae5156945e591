// SPDX-License-Identifier: GPL-2.0
/*
 * A breakpoint in data, or inside an instruction, would corrupt the program. So decoding follows
 * the control flow from the entry. Only if a jump table or the unwinder may lead elsewhere are the
 * remaining bytes decoded too, and then they must fit exactly and look like code.
 */
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "symbols/sites/body.h"
#include "symbols/sites/definitions.h"
#include "symbols/sites/frames.h"
#include "symbols/sites/got.h"
#include "symbols/sites/instruction.h"

#define PART_SIZE_MAX (16 << 20)
#define PARTS_MAX 64

enum mark {
	MARK_UNSEEN,
	MARK_START,
	MARK_INSIDE,
};

/* A contiguous piece of the function. */
struct part {
	uint64_t start, size;
	uint8_t *code;
	uint8_t *marks; /* an enum mark for each byte */
};

struct walk {
	struct binary *binary;
	struct body *body;
	struct x86_decoder *x86;
	struct part parts[PARTS_MAX];
	unsigned int part_count;
	GArray *pending; /* addresses to decode from */
	bool has_hidden_paths; /* by a jump table, or to a landing pad */
	bool is_guessing; /* no jump that was seen leads to this code */
};

#define give_up(walk, ...) \
	((walk)->body->problem = (walk)->body->problem ?: g_strdup_printf(__VA_ARGS__))

static bool decode(const struct walk *walk, const uint8_t *code, size_t size, uint64_t address,
		   struct instruction *instruction)
{
	return walk->x86 ? x86_decode(walk->x86, code, size, address, instruction) :
			   arm64_decode(code, size, address, instruction);
}

static bool decode_in(const struct walk *walk, const struct part *part, uint64_t address,
		      struct instruction *instruction)
{
	const uint64_t into = address - part->start;

	return decode(walk, part->code + into, part->size - into, address, instruction);
}

static struct part *part_at(struct walk *walk, uint64_t address)
{
	for (struct part *part = walk->parts; part < walk->parts + walk->part_count; part++)
		if (address - part->start < part->size)
			return part;
	return NULL;
}

static bool find_bounds(struct binary *binary, uint64_t address, struct part *part)
{
	const struct definition *function = definition_at(binary, address);
	const struct fde *fde = frames_find(binary, address);

	if (function && function->size)
		*part = (struct part){ .start = function->address, .size = function->size };
	else if (fde)
		*part = (struct part){ .start = fde->start, .size = fde->end - fde->start };
	else
		return false;
	return binary_is_code(binary, address);
}

static bool is_function(struct binary *binary, uint64_t address)
{
	struct part bounds;

	return find_bounds(binary, address, &bounds) && bounds.start == address;
}

/* Adds the code around the address to the function, and decodes from the address. */
static void add_part(struct walk *walk, uint64_t address)
{
	const struct fde *fde = frames_find(walk->binary, address);
	struct part part;

	if (!find_bounds(walk->binary, address, &part)) {
		give_up(walk, "neither a symbol nor .eh_frame gives its size");
		return;
	}
	if (part.size > PART_SIZE_MAX || walk->part_count == PARTS_MAX) {
		give_up(walk, "it has over %d MiB of code, or over %d parts", PART_SIZE_MAX >> 20,
			PARTS_MAX);
		return;
	}
	part.code = binary_read(walk->binary, part.start, part.size);
	if (!part.code) {
		give_up(walk, "its code is not all in the file");
		return;
	}
	part.marks = g_malloc0(part.size);
	walk->parts[walk->part_count++] = part;
	walk->has_hidden_paths |= fde && fde->has_handlers;
	g_array_append_val(walk->pending, address);
}

/*
 * Without a symbol, a cold part shows by a frame at its start, or by a jump into its middle. One
 * that has neither passes for a function, and is then followed as a tail call.
 */
static bool is_own_code(struct walk *walk, uint64_t target)
{
	const struct definition *function = definition_at(walk->binary, target);
	const struct fde *fde = frames_find(walk->binary, target);

	if (frames_is_live(walk->binary, target))
		return true;
	return function ? function->clone == CLONE_COLD : fde && fde->start != target;
}

/* For Cortex-A53 errata, the linker moves an instruction away, and jumps there and back. */
static bool is_detour(const struct walk *walk, uint64_t address, const struct instruction *jump)
{
	const size_t size = jump->size;
	g_autofree uint8_t *code = NULL;
	struct instruction moved, back;

	if (walk->x86 || jump->flow != FLOW_JUMP)
		return false;
	code = binary_read(walk->binary, jump->target, 2 * size);
	return code && decode(walk, code, size, jump->target, &moved) && moved.flow == FLOW_NEXT &&
	       decode(walk, code + size, size, jump->target + size, &back) &&
	       back.flow == FLOW_JUMP && back.target == address + size;
}

static void add_way_out(struct walk *walk, const struct part *part, struct way_out way,
			const struct instruction *instruction)
{
	struct instruction next = { .unprobeable = "the end of the function" };

	way.unprobeable = instruction->unprobeable;
	if (instruction->flow == FLOW_BRANCH) {
		way.fall_through = way.address + instruction->size;
		decode_in(walk, part, way.fall_through, &next);
		way.unprobeable = way.unprobeable ?: next.unprobeable;
	}
	g_array_append_val(walk->body->ways_out, way);
}

static struct way_out way_through(uint64_t address, const struct got_slot *slot)
{
	return (struct way_out){ .address = address,
				 .callee = slot->address,
				 .import = slot->symbol };
}

static void take_jump(struct walk *walk, const struct part *part, uint64_t address,
		      const struct instruction *jump)
{
	const struct way_out tail_call = { .address = address, .callee = jump->target };
	const uint64_t next = address + jump->size;
	struct got_slot slot;

	if (jump->target != walk->body->entry && part_at(walk, jump->target)) {
		g_array_append_val(walk->pending, jump->target);
	} else if (part_at(walk, next) && is_detour(walk, address, jump)) {
		g_array_append_val(walk->pending, next);
	} else if (got_find_stub(walk->binary, jump->target, &slot)) {
		add_way_out(walk, part, way_through(address, &slot), jump);
	} else if (jump->target != walk->body->entry && is_own_code(walk, jump->target)) {
		add_part(walk, jump->target);
	} else if (jump->target == part->start + part->size &&
		   (frames_is_live(walk->binary, address) ||
		    !is_function(walk->binary, jump->target))) {
		/* Compilers put the label of unreachable code at the very end. */
		return;
	} else if (walk->is_guessing && !is_function(walk->binary, jump->target)) {
		give_up(walk, "it seems to have data among its code, at 0x%" PRIx64, address);
	} else {
		add_way_out(walk, part, tail_call, jump);
	}
}

/* A tail call needs the frame to be gone. A leaf's switch adds an offset to its table's address. */
static void take_indirect_jump(struct walk *walk, uint64_t address, const struct instruction *jump,
			       const struct instruction *previous)
{
	const bool is_switch =
		jump->flow == FLOW_SWITCH ||
		(jump->jump_register && jump->jump_register == previous->sum_register) ||
		frames_is_live(walk->binary, address);
	const struct way_out way = { address, .is_indirect = true,
				     .unprobeable = jump->unprobeable };

	walk->has_hidden_paths |= jump->flow != FLOW_JUMP_BY_SLOT;
	if (!is_switch)
		g_array_append_val(walk->body->ways_out, way);
}

static void take_instruction(struct walk *walk, const struct part *part, uint64_t address,
			     const struct instruction *instruction,
			     const struct instruction *previous)
{
	const enum flow flow = instruction->flow;
	struct got_slot slot;

	if (flow == FLOW_RETURN)
		add_way_out(walk, part, (struct way_out){ .address = address, .is_return = true },
			    instruction);
	else if (flow == FLOW_JUMP || flow == FLOW_BRANCH)
		take_jump(walk, part, address, instruction);
	else if (flow == FLOW_JUMP_BY_SLOT &&
		 got_find_slot(walk->binary, instruction->target, &slot))
		add_way_out(walk, part, way_through(address, &slot), instruction);
	else if (flow != FLOW_NEXT && flow != FLOW_TRAP)
		take_indirect_jump(walk, address, instruction, previous);
}

static bool claim(struct walk *walk, struct part *part, uint64_t address,
		  struct instruction *instruction)
{
	uint8_t *marks = part->marks + (address - part->start);

	if (!decode_in(walk, part, address, instruction))
		give_up(walk, "the instruction at 0x%" PRIx64 " cannot be decoded", address);
	else if (*marks || memchr(marks, MARK_START, instruction->size))
		give_up(walk, "its instructions overlap at 0x%" PRIx64, address);
	else if (instruction->looks_like_data)
		give_up(walk, "it seems to have data among its code, at 0x%" PRIx64, address);
	if (walk->body->problem)
		return false;

	memset(marks, MARK_INSIDE, instruction->size);
	*marks = MARK_START;
	return true;
}

static void decode_run(struct walk *walk, uint64_t address)
{
	struct instruction instruction, previous = {};
	struct part *part = part_at(walk, address);

	while (address - part->start < part->size &&
	       part->marks[address - part->start] != MARK_START &&
	       claim(walk, part, address, &instruction)) {
		take_instruction(walk, part, address, &instruction, &previous);
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH)
			return;
		address += instruction.size;
		previous = instruction;
	}
}

static void decode_pending(struct walk *walk)
{
	while (walk->pending->len && !walk->body->problem) {
		const uint64_t address = *array_at(uint64_t, walk->pending, walk->pending->len - 1);

		g_array_set_size(walk->pending, walk->pending->len - 1);
		decode_run(walk, address);
	}
}

static void decode_hidden_paths(struct walk *walk)
{
	const struct definition *cold =
		definition_cold_part(definition_at(walk->binary, walk->body->entry));

	/* Perhaps only a jump table leads to the cold part. */
	if (cold && walk->part_count == 1)
		add_part(walk, cold->address);
	decode_pending(walk);

	walk->is_guessing = true;
	for (const struct part *part = walk->parts; part < walk->parts + walk->part_count; part++) {
		for (uint64_t into = 0; into < part->size && !walk->body->problem; into++) {
			const uint64_t address = part->start + into;

			if (part->marks[into] == MARK_UNSEEN && part_at(walk, address) == part) {
				g_array_append_val(walk->pending, address);
				decode_pending(walk);
			}
		}
	}
}

static void walk_start(struct walk *walk, struct binary *binary, struct body *body)
{
	*walk = (struct walk){ .binary = binary, .body = body, .pending = array_of(uint64_t) };
	if (binary->machine == EM_X86_64)
		walk->x86 = x86_decoder_new();
}

static void walk_finish(struct walk *walk)
{
	for (unsigned int i = 0; i < walk->part_count; i++) {
		g_free(walk->parts[i].code);
		g_free(walk->parts[i].marks);
	}
	if (walk->x86)
		x86_decoder_free(walk->x86);
	g_array_unref(walk->pending);
}

static struct body *body_new(struct binary *binary, uint64_t entry)
{
	struct body *body = g_new(struct body, 1);
	struct walk walk;

	*body = (struct body){ .entry = entry, .ways_out = array_of(struct way_out) };
	walk_start(&walk, binary, body);
	add_part(&walk, entry);
	decode_pending(&walk);
	if (walk.has_hidden_paths)
		decode_hidden_paths(&walk);

	array_for_each(const struct way_out, way, body->ways_out)
		if (way->is_return && way->unprobeable)
			give_up(&walk, "it returns by %s, which the kernel cannot probe",
				way->unprobeable);
	walk_finish(&walk);
	return body;
}

static void body_free(void *data)
{
	struct body *body = data;

	g_array_unref(body->ways_out);
	g_free(body->problem);
	g_free(body);
}

static void *bodies_new(struct binary *binary G_GNUC_UNUSED)
{
	return g_hash_table_new_full(hash_u64, g_int64_equal, NULL, body_free);
}

const struct body *body_at(struct binary *binary, uint64_t entry)
{
	GHashTable *bodies =
		binary_table(binary, TABLE_BODIES, bodies_new, (GDestroyNotify)g_hash_table_unref);
	struct body *body = g_hash_table_lookup(bodies, &entry);

	if (!body) {
		body = body_new(binary, entry);
		g_hash_table_insert(bodies, &body->entry, body);
	}
	return body;
}

char *body_check_entry(struct binary *binary, uint64_t entry)
{
	g_autofree uint8_t *code = NULL;
	struct instruction first;
	struct walk walk;
	bool is_decoded;
	size_t size;

	/* The segment may end sooner. */
	for (size = INSTRUCTION_SIZE_MAX; size; size--) {
		code = binary_read(binary, entry, size);
		if (code)
			break;
	}
	walk_start(&walk, binary, NULL);
	is_decoded = code && decode(&walk, code, size, entry, &first);
	walk_finish(&walk);

	if (!is_decoded)
		return g_strdup("its first instruction cannot be decoded");
	if (first.unprobeable)
		return g_strdup_printf("it starts with %s, which the kernel cannot probe",
				       first.unprobeable);
	return NULL;
}
