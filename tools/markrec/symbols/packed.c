// SPDX-License-Identifier: GPL-2.0
#include <sys/sysmacros.h>
#include <zstd.h>

#include "base/array.h"
#include "base/cursor.h"
#include "base/diagnostic.h"
#include "base/hash.h"
#include "perfdata/features.h"
#include "symbols/packed.h"

#define PACKED_VERSION 1
#define PACKED_LEVEL 9

/* Real symbols shrink about 5 times. A small file must not be able to ask for much memory. */
#define MAX_GROWTH 1024
#define GROWTH_ALLOWANCE (1 << 20)

/* Walks of a frame's callers must stay short, whatever the file says. */
#define MAX_DEPTH 1024

/* A result holds from its time until the next one's at that offset. The first one's time is 0. */
struct lookup {
	uint64_t time;
	struct packed_result result;
};

struct packed_dso {
	GBytes *key; /* as in the file */
	char *problem;
	GHashTable *lookups; /* offset -> GArray of struct lookup */
};

struct packed {
	GHashTable *index; /* key -> struct packed_dso */
	GPtrArray *dsos;
	GPtrArray *owned; /* what loaded results point to */
};

/* One of a DSO's lists. Its entries are numbered from 1, and 0 stands for none. */
struct list {
	GHashTable *numbers; /* entry -> number */
	GByteArray *bytes;
};

struct saver {
	struct list symbols, functions, frames;
};

struct loader {
	struct packed *packed;
	struct cursor in;
	GPtrArray *symbols, *functions, *frames;
};

struct loaded_frame {
	struct source_frame frame;
	unsigned int depth;
};

static void dso_free(void *data)
{
	struct packed_dso *dso = data;

	g_hash_table_unref(dso->lookups);
	g_bytes_unref(dso->key);
	g_free(dso->problem);
	g_free(dso);
}

struct packed *packed_new(void)
{
	struct packed *packed = g_new(struct packed, 1);

	packed->index = g_hash_table_new(g_bytes_hash, g_bytes_equal);
	packed->dsos = g_ptr_array_new_with_free_func(dso_free);
	packed->owned = g_ptr_array_new_with_free_func(g_free);
	return packed;
}

void packed_free(struct packed *packed)
{
	if (!packed)
		return;

	g_hash_table_unref(packed->index);
	g_ptr_array_unref(packed->dsos);
	g_ptr_array_unref(packed->owned);
	g_free(packed);
}

static void put_text(GByteArray *out, const char *text)
{
	bytes_put_string(out, text ?: "", 1);
}

static guint offset_hash(const void *offset)
{
	return hash_number(GPOINTER_TO_SIZE(offset));
}

static void lookups_free(void *lookups)
{
	g_array_unref(lookups);
}

struct packed_dso *packed_dso(struct packed *packed, const char *name,
			      const struct file_identity *identity)
{
	GByteArray *bytes = g_byte_array_new();
	g_autoptr(GBytes) key = NULL;
	struct packed_dso *dso;

	put_text(bytes, name);
	bytes_put_u32(bytes, major(identity->device));
	bytes_put_u32(bytes, minor(identity->device));
	bytes_put_u64(bytes, identity->inode);
	bytes_put_u32(bytes, identity->build_id.size);
	bytes_put(bytes, identity->build_id.bytes, identity->build_id.size);
	key = g_byte_array_free_to_bytes(bytes);
	dso = g_hash_table_lookup(packed->index, key);
	if (dso)
		return dso;

	dso = g_new0(struct packed_dso, 1);
	dso->key = g_steal_pointer(&key);
	dso->lookups = g_hash_table_new_full(offset_hash, NULL, NULL, lookups_free);
	g_hash_table_insert(packed->index, dso->key, dso);
	g_ptr_array_add(packed->dsos, dso);
	return dso;
}

const char *packed_problem(const struct packed_dso *dso)
{
	return dso->problem;
}

void packed_set_problem(struct packed_dso *dso, const char *problem)
{
	g_free(dso->problem);
	dso->problem = problem && *problem ? g_strdup(problem) : NULL;
}

void packed_add(struct packed_dso *dso, uint64_t offset, uint64_t time, struct packed_result result)
{
	GArray *lookups = g_hash_table_lookup(dso->lookups, GSIZE_TO_POINTER(offset));
	const struct lookup *last =
		lookups ? array_at(struct lookup, lookups, lookups->len - 1) : NULL;
	const struct lookup lookup = { last ? MAX(time, last->time) : 0, result };

	if (last && last->result.symbol == result.symbol && last->result.frame == result.frame)
		return;
	if (!lookups) {
		lookups = array_of(struct lookup);
		g_hash_table_insert(dso->lookups, GSIZE_TO_POINTER(offset), lookups);
	}
	g_array_append_val(lookups, lookup);
}

struct packed_result packed_find(const struct packed_dso *dso, uint64_t offset, uint64_t time)
{
	const GArray *lookups = g_hash_table_lookup(dso->lookups, GSIZE_TO_POINTER(offset));
	const unsigned int count =
		lookups ? array_count_up_to(lookups, sizeof(struct lookup), 0, time) : 0;

	return count ? array_at(struct lookup, lookups, count - 1)->result :
		       (struct packed_result){};
}

static struct list list_new(void)
{
	return (struct list){ g_hash_table_new(NULL, NULL), g_byte_array_new() };
}

static uint32_t list_find(const struct list *list, const void *entry)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(list->numbers, entry));
}

/* The caller appends the entry's bytes. */
static uint32_t list_add(struct list *list, const void *entry)
{
	const uint32_t number = g_hash_table_size(list->numbers) + 1;

	g_hash_table_insert(list->numbers, (void *)entry, GUINT_TO_POINTER(number));
	return number;
}

static void list_finish(struct list *list, GByteArray *out)
{
	bytes_put_u32(out, g_hash_table_size(list->numbers));
	bytes_put(out, list->bytes->data, list->bytes->len);
	g_hash_table_unref(list->numbers);
	g_byte_array_unref(list->bytes);
}

static uint32_t save_symbol(struct list *symbols, const struct symbol *symbol)
{
	const uint32_t number = list_find(symbols, symbol);

	if (number || !symbol)
		return number;
	bytes_put_u64(symbols->bytes, symbol->start);
	bytes_put_u64(symbols->bytes, symbol->size);
	put_text(symbols->bytes, symbol->name);
	return list_add(symbols, symbol);
}

static uint32_t save_function(struct list *functions, struct source_function *function)
{
	const uint32_t number = list_find(functions, function);

	if (number)
		return number;
	put_text(functions->bytes, function->name);
	put_text(functions->bytes, source_function_file(function));
	bytes_put_u32(functions->bytes, function->line);
	return list_add(functions, function);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth of inlined frames is bounded. */
static uint32_t save_frame(struct saver *saver, const struct source_frame *frame)
{
	const uint32_t number = list_find(&saver->frames, frame);
	uint32_t caller;

	if (number || !frame)
		return number;
	caller = save_frame(saver, frame->caller);
	bytes_put_u32(saver->frames.bytes, save_function(&saver->functions, frame->function));
	bytes_put_u32(saver->frames.bytes, caller);
	bytes_put_u32(saver->frames.bytes, frame->kind);
	return list_add(&saver->frames, frame);
}

static int offset_compare(const void *a, const void *b)
{
	return COMPARE(GPOINTER_TO_SIZE(a), GPOINTER_TO_SIZE(b));
}

/* The lookups are sorted, so that they compress well. */
static void save_dso(const struct packed_dso *dso, GByteArray *out)
{
	g_autoptr(GList) offsets = g_list_sort(g_hash_table_get_keys(dso->lookups), offset_compare);
	struct saver saver = { list_new(), list_new(), list_new() };
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	const size_t start = out->len + sizeof(uint32_t);
	uint32_t count = 0, size;

	for (const GList *link = offsets; link; link = link->next) {
		const GArray *lookups = g_hash_table_lookup(dso->lookups, link->data);

		array_for_each(const struct lookup, lookup, lookups) {
			bytes_put_u64(bytes, GPOINTER_TO_SIZE(link->data));
			bytes_put_u64(bytes, lookup->time);
			bytes_put_u32(bytes, save_symbol(&saver.symbols, lookup->result.symbol));
			bytes_put_u32(bytes, save_frame(&saver, lookup->result.frame));
			count++;
		}
	}

	bytes_put_u32(out, 0);
	bytes_put(out, g_bytes_get_data(dso->key, NULL), g_bytes_get_size(dso->key));
	put_text(out, dso->problem);
	list_finish(&saver.symbols, out);
	list_finish(&saver.functions, out);
	list_finish(&saver.frames, out);
	bytes_put_u32(out, count);
	bytes_put(out, bytes->data, bytes->len);
	size = (uint32_t)(out->len - start);
	memcpy(out->data + start - sizeof(size), &size, sizeof(size));
}

static bool is_within_limits(size_t size, size_t compressed)
{
	return size <= MIN(MAX_SECTION_SIZE, GROWTH_ALLOWANCE + compressed * MAX_GROWTH);
}

static GBytes *compress(const GByteArray *body)
{
	const struct file_symbols head = { SYMBOLS_MAGIC, PACKED_VERSION, body->len };
	const size_t room = ZSTD_compressBound(body->len);
	g_autofree uint8_t *section = g_malloc(sizeof(head) + room);
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	size_t size;

	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, PACKED_LEVEL);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
	size = ZSTD_compress2(zstd, mempcpy(section, &head, sizeof(head)), room, body->data,
			      body->len);
	ZSTD_freeCCtx(zstd);
	if (ZSTD_isError(size) || !is_within_limits(body->len, size))
		return NULL;
	return g_bytes_new(section, sizeof(head) + size);
}

GBytes *packed_save(const struct packed *packed)
{
	g_autoptr(GByteArray) body = g_byte_array_new();

	pointers_for_each(const struct packed_dso, dso, packed->dsos) {
		save_dso(dso, body);
		if (body->len > MAX_SECTION_SIZE)
			return NULL;
	}
	return compress(body);
}

static void keep_entry(struct loader *loader, GPtrArray *list, const void *entry, size_t size)
{
	void *copy = g_memdup2(entry, size);

	g_ptr_array_add(loader->packed->owned, copy);
	g_ptr_array_add(list, copy);
}

static void *take_entry(struct loader *loader, const GPtrArray *list)
{
	const uint32_t number = cursor_u32(&loader->in);

	loader->in.overrun |= number > list->len;
	return number && number <= list->len ? g_ptr_array_index(list, number - 1) : NULL;
}

static void load_symbol(struct loader *loader)
{
	struct symbol symbol = {};

	symbol.start = cursor_u64(&loader->in);
	symbol.size = cursor_u64(&loader->in);
	symbol.name = cursor_string(&loader->in);
	keep_entry(loader, loader->symbols, &symbol, sizeof(symbol));
}

static void load_function(struct loader *loader)
{
	struct source_function function = { .name = cursor_string(&loader->in) };
	const char *file = cursor_string(&loader->in);

	function.file = *file ? file : NULL;
	function.line = cursor_u32(&loader->in);
	keep_entry(loader, loader->functions, &function, sizeof(function));
}

/* A caller comes before its callees, so there is no cycle. */
static void load_frame(struct loader *loader)
{
	struct source_function *function = take_entry(loader, loader->functions);
	const struct loaded_frame *caller = take_entry(loader, loader->frames);
	const uint32_t stored = cursor_u32(&loader->in);
	const enum frame_kind kind = stored > FRAME_LIBRARY ? FRAME_INLINED : stored;
	const struct loaded_frame frame = {
		{ .function = function, .caller = caller ? &caller->frame : NULL, .kind = kind },
		caller ? caller->depth + 1 : 0,
	};

	loader->in.overrun |=
		!function || (kind == FRAME_CALLED) != !caller || frame.depth > MAX_DEPTH;
	keep_entry(loader, loader->frames, &frame, sizeof(frame));
}

static void load_list(struct loader *loader, GPtrArray *list, void (*load)(struct loader *loader))
{
	g_ptr_array_set_size(list, 0);
	for (uint32_t left = cursor_u32(&loader->in); left && !loader->in.overrun; left--)
		load(loader);
}

static struct packed_dso *load_key(struct loader *loader)
{
	struct cursor *in = &loader->in;
	const char *name = cursor_string(in);
	const uint32_t device_major = cursor_u32(in), device_minor = cursor_u32(in);
	struct file_identity identity = { .device = makedev(device_major, device_minor) };
	uint32_t id_size;

	identity.inode = cursor_u64(in);
	id_size = cursor_u32(in);
	in->overrun |= id_size > BUILD_ID_MAX;
	identity.build_id.size = (uint8_t)MIN(id_size, BUILD_ID_MAX);
	cursor_copy(in, identity.build_id.bytes, identity.build_id.size);
	return packed_dso(loader->packed, name, &identity);
}

static void load_dso(struct loader *loader)
{
	struct packed_dso *dso = load_key(loader);
	struct cursor *in = &loader->in;

	packed_set_problem(dso, cursor_string(in));
	load_list(loader, loader->symbols, load_symbol);
	load_list(loader, loader->functions, load_function);
	load_list(loader, loader->frames, load_frame);
	for (uint32_t left = cursor_u32(in); left && !in->overrun; left--) {
		const uint64_t offset = cursor_u64(in), time = cursor_u64(in);
		struct packed_result result;

		result.symbol = take_entry(loader, loader->symbols);
		result.frame = take_entry(loader, loader->frames);
		packed_add(dso, offset, time, result);
	}
}

/* The names point into the body, which the set of DSOs then owns. */
static bool load_body(struct packed *packed, struct cursor frame, uint32_t size)
{
	g_autoptr(GPtrArray) symbols = g_ptr_array_new(), functions = g_ptr_array_new();
	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	struct loader loader = { packed, {}, symbols, functions, frames };
	struct cursor in;
	void *body;

	if (!is_within_limits(size, cursor_left(&frame)))
		return false;
	body = g_malloc(size + 1);
	g_ptr_array_add(packed->owned, body);
	if (ZSTD_decompress(body, size, frame.at, cursor_left(&frame)) != size)
		return false;

	/* Each DSO has its size, so that a later version can add fields at its end. */
	for (in = cursor_over(body, size); cursor_left(&in) && !loader.in.overrun;) {
		const uint32_t own_size = cursor_u32(&in);
		const void *own = cursor_take(&in, own_size);

		loader.in = cursor_over(own, own ? own_size : 0);
		load_dso(&loader);
	}
	return !loader.in.overrun;
}

struct packed *packed_load(GBytes *section)
{
	struct cursor in = cursor_over(g_bytes_get_data(section, NULL), g_bytes_get_size(section));
	struct packed *packed = packed_new();
	struct file_symbols head;

	cursor_copy(&in, &head, sizeof(head));
	if (head.version == PACKED_VERSION && load_body(packed, in, head.size))
		return packed;

	note("nothing has a name: the recording's packed symbols are %s",
	     head.version > PACKED_VERSION ? "from a later version of markrec" : "damaged");
	packed_free(packed);
	return packed_new();
}
