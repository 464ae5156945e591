// SPDX-License-Identifier: GPL-2.0
#define ZLIB_CONST
#include <zlib.h>

#include "base/array.h"
#include "base/escape.h"
#include "output/export/pprof_file.h"

#define CHUNK (64 << 10)

/* deflateInit2()'s defaults, and what it takes for a gzip header. */
#define MEMORY_LEVEL 8
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

/* Its key is a struct function, or else a bare name's index. */
struct known_function {
	struct key key;
	uint64_t id;
};

/* A called function, and the chain of those that are inlined into it there. */
struct known_location {
	union {
		struct key key;
		struct {
			const struct function *function;
			const struct known_location *outer; /* what it is inlined into, or NULL */
		};
	};
	uint64_t id; /* 0 until it is written */
};

struct pprof_file {
	ProtobufCBuffer buffer; /* first, so that append() finds the rest */
	struct sink *sink;
	GByteArray *plain; /* still to be compressed */
	z_stream zlib;
	struct intern_table *strings;
	struct intern_table *dsos; /* a mapping's id is one more than its name's */
	struct intern_set functions;
	struct intern_set locations;
	uint64_t last_location;
	GPtrArray *innermost; /* by a stack's id: its struct known_location, or NULL */
};

static void compress_plain(struct pprof_file *file, int flush)
{
	file->zlib.next_in = file->plain->data;
	file->zlib.avail_in = file->plain->len;
	do {
		file->zlib.next_out = (Bytef *)sink_room(file->sink, CHUNK);
		file->zlib.avail_out = CHUNK;
		deflate(&file->zlib, flush);
		file->sink->at = (char *)file->zlib.next_out;
		sink_flush(file->sink);
	} while (!file->zlib.avail_out);
	g_byte_array_set_size(file->plain, 0);
}

static void append(ProtobufCBuffer *buffer, size_t len, const uint8_t *data)
{
	struct pprof_file *file = (struct pprof_file *)buffer;

	g_byte_array_append(file->plain, data, (guint)len);
	if (file->plain->len >= CHUNK)
		compress_plain(file, Z_NO_FLUSH);
}

void pprof_file_put(struct pprof_file *file, const Pprof__Profile *part)
{
	pprof__profile__pack_to_buffer(part, &file->buffer);
}

/* pprof prints names as they are, to a terminal too. */
int64_t pprof_file_text(struct pprof_file *file, const char *text, size_t len)
{
	const unsigned int known = intern_table_all(file->strings)->len;
	const uint32_t index = intern_text(file->strings, text, len)->id;

	if (index == known) {
		g_autofree char *escaped = g_malloc(len * ESCAPE_GROWTH + 1);
		Pprof__Profile part = PPROF__PROFILE__INIT;

		*escape_text(escaped, text, len) = '\0';
		part.n_strings = 1;
		part.strings = &escaped;
		pprof_file_put(file, &part);
	}
	return index;
}

int64_t pprof_file_string(struct pprof_file *file, const char *text)
{
	return pprof_file_text(file, text, strlen(text));
}

static uint64_t put_function(struct pprof_file *file, struct known_function *known,
			     const char *name, struct source_function *source)
{
	const char *path = source ? source_function_file(source) : NULL;
	Pprof__Function function = PPROF__FUNCTION__INIT;
	Pprof__Profile part = PPROF__PROFILE__INIT;

	function.id = file->functions.all->len;
	function.name = pprof_file_string(file, name);
	function.file = pprof_file_string(file, path ?: "");
	function.first_line = source ? source->line : 0;
	part.n_functions = 1;
	part.functions = (Pprof__Function *[]){ &function };
	pprof_file_put(file, &part);
	known->id = function.id;
	return known->id;
}

/* A stack has functions and no addresses, so a frame's line is that of the function's definition. */
static Pprof__Line *line_new(struct pprof_file *file, const struct function *function)
{
	struct known_function *known = intern_set_get(&file->functions, KEY(function));
	Pprof__Line line = PPROF__LINE__INIT;

	line.function_id =
		known->id ?: put_function(file, known, function->label->text, function->source);
	line.line = function->source ? function->source->line : 0;
	return g_memdup2(&line, sizeof(line));
}

static uint64_t put_location(struct pprof_file *file, uint64_t mapping, Pprof__Line **lines,
			     size_t count)
{
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Profile part = PPROF__PROFILE__INIT;

	location.id = ++file->last_location;
	location.mapping_id = mapping;
	location.n_lines = count;
	location.lines = lines;
	part.n_locations = 1;
	part.locations = (Pprof__Location *[]){ &location };
	pprof_file_put(file, &part);
	return location.id;
}

static void put_known_location(struct pprof_file *file, struct known_location *location)
{
	const uint64_t mapping = intern_string(file->dsos, location->function->dso)->id + 1;
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);

	for (const struct known_location *each = location; each; each = each->outer)
		g_ptr_array_add(lines, line_new(file, each->function));
	location->id = put_location(file, mapping, (Pprof__Line **)lines->pdata, lines->len);
}

/* NOLINTNEXTLINE(misc-no-recursion): DIE_NESTING_MAX bounds the depth of inlining. */
static struct known_location *location_of(struct pprof_file *file, const struct stack *stack)
{
	const bool is_inlined = stack->is_inlined && stack->caller;

	if (stack->id >= file->innermost->len)
		g_ptr_array_set_size(file->innermost, (int)stack->id + 1);
	if (!g_ptr_array_index(file->innermost, stack->id))
		g_ptr_array_index(file->innermost, stack->id) = intern_set_get(
			&file->locations,
			KEY(stack->function, is_inlined ? location_of(file, stack->caller) : NULL));
	return g_ptr_array_index(file->innermost, stack->id);
}

void pprof_file_locate(struct pprof_file *file, const struct stack *stack, GArray *ids)
{
	for (; stack; stack = stack->caller) {
		struct known_location *location = location_of(file, stack);

		if (!location->id)
			put_known_location(file, location);
		g_array_append_val(ids, location->id);
		while (stack->is_inlined && stack->caller)
			stack = stack->caller;
	}
}

void pprof_file_locate_name(struct pprof_file *file, const char *name, GArray *ids)
{
	const struct key key = KEY(NULL, NULL, GINT_TO_POINTER(pprof_file_string(file, name)));
	struct known_location *location = intern_set_get(&file->locations, key);
	Pprof__Line line = PPROF__LINE__INIT;

	if (!location->id) {
		line.function_id =
			put_function(file, intern_set_get(&file->functions, key), name, NULL);
		location->id = put_location(file, 0, (Pprof__Line *[]){ &line }, 1);
	}
	g_array_append_val(ids, location->id);
}

static void put_mapping(struct pprof_file *file, const struct name *dso)
{
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	Pprof__Profile part = PPROF__PROFILE__INIT;

	mapping.id = dso->id + 1;
	mapping.file = pprof_file_string(file, dso->text);
	mapping.has_functions = true;
	mapping.has_files = true;
	mapping.has_lines = true;
	mapping.has_inlined_frames = true;
	part.n_mappings = 1;
	part.mappings = (Pprof__Mapping *[]){ &mapping };
	pprof_file_put(file, &part);
}

static bool is_program(const struct name *dso)
{
	return dso->text[0] == '/' && !strstr(strrchr(dso->text, '/'), ".so");
}

/* pprof names a profile after its first mapping. */
static void put_mappings(struct pprof_file *file)
{
	const GPtrArray *dsos = intern_table_all(file->dsos);

	pointers_for_each(const struct name, dso, dsos)
		if (is_program(dso))
			put_mapping(file, dso);
	pointers_for_each(const struct name, dso, dsos)
		if (!is_program(dso))
			put_mapping(file, dso);
}

struct pprof_file *pprof_file_new(struct sink *sink)
{
	struct pprof_file *file = g_new(struct pprof_file, 1);

	*file = (struct pprof_file){ { append },
				     sink,
				     g_byte_array_new(),
				     .strings = intern_table_new(),
				     .dsos = intern_table_new(),
				     .innermost = g_ptr_array_new() };
	intern_set_init(&file->functions, sizeof(struct known_function), g_free);
	intern_set_init(&file->locations, sizeof(struct known_location), g_free);
	if (deflateInit2(&file->zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("zlib has no memory");
	pprof_file_string(file, "");
	return file;
}

void pprof_file_finish(struct pprof_file *file)
{
	put_mappings(file);
	compress_plain(file, Z_FINISH);
	deflateEnd(&file->zlib);
	g_byte_array_unref(file->plain);
	intern_table_free(file->strings);
	intern_table_free(file->dsos);
	intern_set_release(&file->functions);
	intern_set_release(&file->locations);
	g_ptr_array_unref(file->innermost);
	g_free(file);
}
