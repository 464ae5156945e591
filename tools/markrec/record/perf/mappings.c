// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "base/array.h"
#include "base/cursor.h"
#include "base/diagnostic.h"
#include "record/perf/mappings.h"
#include "symbols/elf.h"
#include "symbols/kallsyms.h"

static bool is_code_file(const struct mmap2_record *record)
{
	return !(record->header.misc & PERF_RECORD_MISC_MMAP_DATA) && record->path[0] == '/' &&
	       record->path[1] != '/';
}

static bool build_id_read(const char *path, struct build_id *id)
{
	const int fd = regular_file_open(path);

	if (fd < 0)
		return false;
	*id = elf_build_id(fd);
	close(fd);
	return true;
}

/* Reads the build id now and not at the end, since a file may be rebuilt during a long recording. */
void synthesize_build_id(struct header *header, const struct mmap2_record *record)
{
	struct build_id id;

	if (is_code_file(record) && !g_hash_table_contains(header->build_ids, record->path) &&
	    build_id_read(record->path, &id))
		header_add_build_id(header, record->path, &id);
}

void embed_build_id(struct mmap2_record *record, const char *root)
{
	g_autofree char *path = g_strconcat(root, record->path, NULL);
	struct build_id id;

	if (!is_code_file(record) || !build_id_read(path, &id) || !id.size)
		return;

	record->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	record->extra.build_id_size = id.size;
	memcpy(record->extra.build_id, id.bytes, sizeof(id.bytes));
}

void mappings_note_kernel(struct header *header)
{
	const struct build_id id = kernel_build_id();

	header_add_build_id(header, KERNEL_DSO, &id);
}

static void write_mapping(struct writer *writer, const char *name, uint64_t start, uint64_t size,
			  uint64_t offset)
{
	const struct mmap_body mapping = { UINT32_MAX, 0, start, size, offset };
	g_autoptr(GByteArray) body = g_byte_array_new();

	bytes_put(body, &mapping, sizeof(mapping));
	bytes_put_string(body, name, sizeof(uint64_t));
	writer_add(writer, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, body->data, body->len,
		   &(struct record_trailer){});
}

void mappings_write_kernel(struct writer *writer)
{
	const uint64_t start = kernel_symbol_address(KERNEL_REF_SYMBOL);
	g_autoptr(GArray) modules = kernel_modules();
	uint64_t end = UINT64_MAX;

	if (!start) {
		note("kernel samples will have no names: /proc/kallsyms hides its addresses");
		suggest("sudo sysctl kernel.kptr_restrict=0");
		return;
	}

	/* The true end comes late in kallsyms, and reading that far would delay the start. */
	array_for_each(const struct kernel_module, module, modules)
		if (module->start > start)
			end = MIN(end, module->start);

	write_mapping(writer, KERNEL_DSO KERNEL_REF_SYMBOL, start, end - start, start);
	array_for_each(const struct kernel_module, module, modules)
		write_mapping(writer, module->name, module->start, module->size, 0);
}
