// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "symbols/jit_functions.h"
#include "symbols/jitdump.h"
#include "symbols/mappings.h"

#define MAGIC 0x4a695444
#define VERSION 1
#define FLAG_ARCH_TIMESTAMP 1

/* Of a record, only this much is read. The rest of a load is its machine code. */
#define BODY_SIZE_MAX (64 << 10)

/* A compiler may take a record's time just before it maps the file. */
#define EARLY_NS (100 * NSEC_PER_MSEC)

enum record_type {
	CODE_LOAD = 0,
	CODE_MOVE = 1,
	CODE_UNWINDING_INFO = 4,
};

struct file_header {
	uint32_t magic, version, size, machine, padding, pid;
	uint64_t time, flags;
};

struct record_header {
	uint32_t type, size;
	uint64_t time;
};

struct load {
	uint64_t time;
	struct jit_code *code; /* a GRcBox */
};

struct jitdump {
	GArray *loads; /* in time order */
	GStringChunk *bytes;
	struct jit_functions *functions;
	bool has_times;
	unsigned int applied; /* how many of the loads have gone into `current` */
	struct mappings *current;
};

struct parser {
	struct jitdump *dump;
	GHashTable *by_index; /* the compiler's number for a piece of code -> struct jit_code */
	struct jit_code next; /* unwinding information comes before its code */
};

bool jitdump_is_path(const char *path)
{
	const char *name = strrchr(path, '/');

	return name && g_str_has_prefix(name, "/jit-") && g_ascii_isdigit(name[strlen("/jit-")]) &&
	       g_str_has_suffix(name, ".dump");
}

static void add_code(struct parser *parser, uint64_t time, uint64_t index,
		     const struct jit_code *code)
{
	struct load load = { .time = time };

	if (!code->symbol.size || code->symbol.size > UINT64_MAX - code->symbol.start)
		return;
	load.code = g_rc_box_new(struct jit_code);
	*load.code = *code;
	g_array_append_val(parser->dump->loads, load);
	g_hash_table_insert(parser->by_index, GSIZE_TO_POINTER(index), load.code);
}

static void take_load(struct parser *parser, uint64_t time, struct cursor *in)
{
	struct {
		uint32_t pid, tid;
		uint64_t vma, address, size, index;
	} body;
	struct jit_code code = parser->next;
	const char *name;

	parser->next = (struct jit_code){};
	cursor_copy(in, &body, sizeof(body));
	name = cursor_string(in);
	if (in->overrun || !*name)
		return;

	code.symbol =
		(struct symbol){ body.address, body.size,
				 .name = g_string_chunk_insert_const(parser->dump->bytes, name) };
	code.frame = *jit_functions_frame(parser->dump->functions, code.symbol.name);
	add_code(parser, time, body.index, &code);
}

static void take_move(struct parser *parser, uint64_t time, struct cursor *in)
{
	struct {
		uint32_t pid, tid;
		uint64_t vma, old_address, address, size, index;
	} body;
	const struct jit_code *old;
	struct jit_code code;

	cursor_copy(in, &body, sizeof(body));
	old = g_hash_table_lookup(parser->by_index, GSIZE_TO_POINTER(body.index));
	if (in->overrun || !old)
		return;

	code = *old;
	code.symbol.start = body.address;
	add_code(parser, time, body.index, &code);
}

/* The data is an .eh_frame, and then its .eh_frame_hdr. V8 writes the header alone. */
static void take_unwinding_info(struct parser *parser, struct cursor *in)
{
	struct {
		uint64_t size, header_size, mapped_size;
	} body;
	const char *data;

	cursor_copy(in, &body, sizeof(body));
	data = cursor_take(in, body.size);
	if (in->overrun || body.size <= body.header_size)
		return;

	parser->next.eh_frame_size = (uint32_t)(body.size - body.header_size);
	parser->next.eh_frame = (const uint8_t *)g_string_chunk_insert_len(
		parser->dump->bytes, data, parser->next.eh_frame_size);
}

/* The compiler may still be running, or have been killed, so the last record may be cut short. */
static bool read_record(struct parser *parser, FILE *file, uint8_t *buffer)
{
	struct record_header header;
	size_t size, wanted;
	struct cursor in;

	if (fread(&header, sizeof(header), 1, file) != 1 || header.size < sizeof(header))
		return false;
	size = header.size - sizeof(header);
	wanted = MIN(size, BODY_SIZE_MAX);
	in = cursor_over(buffer, fread(buffer, 1, wanted, file));

	if (header.type == CODE_LOAD)
		take_load(parser, header.time, &in);
	else if (header.type == CODE_MOVE)
		take_move(parser, header.time, &in);
	else if (header.type == CODE_UNWINDING_INFO)
		take_unwinding_info(parser, &in);
	return size == wanted || !fseeko(file, (off_t)(size - wanted), SEEK_CUR);
}

static int load_compare(const void *left, const void *right)
{
	const struct load *a = left, *b = right;

	return COMPARE(a->time, b->time);
}

static const char *read_file(struct jitdump *dump, FILE *file, struct jitdump_mapping mapping)
{
	g_autoptr(GHashTable) by_index = g_hash_table_new(NULL, NULL);
	g_autofree uint8_t *buffer = g_malloc(BODY_SIZE_MAX);
	struct parser parser = { dump, .by_index = by_index };
	struct file_header header;

	if (fread(&header, sizeof(header), 1, file) != 1 || header.magic != MAGIC ||
	    header.size < sizeof(header) || fseeko(file, header.size, SEEK_SET))
		return "it is not a jitdump file";
	if (header.version != VERSION || header.flags & ~(uint64_t)FLAG_ARCH_TIMESTAMP)
		return "it is in a newer version of the jitdump format";

	while (read_record(&parser, file, buffer))
		continue;
	g_array_sort(dump->loads, load_compare);
	dump->has_times = mapping.is_monotonic && !header.flags;
	if (dump->has_times && dump->loads->len && mapping.time > EARLY_NS &&
	    array_at(struct load, dump->loads, 0)->time < mapping.time - EARLY_NS)
		return "its code is older than the process, so it is from another run or by another clock";
	return NULL;
}

struct jitdump *jitdump_read(int fd, struct jitdump_mapping mapping, const char **problem)
{
	FILE *file = fdopen(fd, "r");
	struct jitdump *dump;

	if (!file) {
		*problem = "it cannot be read";
		close(fd);
		return NULL;
	}

	dump = g_new0(struct jitdump, 1);
	dump->loads = array_of(struct load);
	dump->bytes = g_string_chunk_new(16 << 10);
	dump->functions = jit_functions_new();
	*problem = read_file(dump, file, mapping);
	fclose(file);
	if (*problem)
		g_clear_pointer(&dump, jitdump_free);
	return dump;
}

void jitdump_free(struct jitdump *dump)
{
	if (!dump)
		return;

	mappings_unref(dump->current);
	array_for_each(const struct load, load, dump->loads)
		g_rc_box_release(load->code);
	g_array_unref(dump->loads);
	g_string_chunk_free(dump->bytes);
	jit_functions_free(dump->functions);
	g_free(dump);
}

/* Without times, nothing tells which of two functions had an address. */
static bool is_ambiguous(const struct jitdump *dump, const struct mapping *added)
{
	const struct jit_code *code = added->saved;

	for (const struct mapping *old = mappings_next(dump->current, added->start);
	     old && old->start < added->end; old = mappings_next(dump->current, old->end))
		if (!old->saved ||
		    ((const struct jit_code *)old->saved)->frame.function != code->frame.function)
			return true;
	return false;
}

static void apply_loads(struct jitdump *dump, uint64_t time)
{
	for (; dump->applied < dump->loads->len; dump->applied++) {
		const struct load *load = array_at(struct load, dump->loads, dump->applied);
		const struct symbol *symbol = &load->code->symbol;
		struct mapping added = { symbol->start, symbol->start + symbol->size,
					 .saved = load->code };

		if (dump->has_times && load->time > time)
			return;
		if (!dump->has_times && is_ambiguous(dump, &added))
			added.saved = NULL;
		mappings_insert(&dump->current, added);
	}
}

const struct jit_code *jitdump_find(struct jitdump *dump, uint64_t address, uint64_t time)
{
	const struct mapping *mapping;

	apply_loads(dump, time);
	mapping = mappings_next(dump->current, address);
	return mapping && mapping->start <= address ? mapping->saved : NULL;
}

void jitdump_rewind(struct jitdump *dump)
{
	g_clear_pointer(&dump->current, mappings_unref);
	dump->applied = 0;
}
