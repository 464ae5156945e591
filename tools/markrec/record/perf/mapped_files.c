// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "record/perf/cache_writer.h"
#include "record/perf/mapped_files.h"
#include "symbols/elf.h"
#include "symbols/identity.h"
#include "symbols/jit.h"

#define PAGE_BITS 12
#define RECENT_PAGES 4096
#define MATCH_INTERVAL_NS (20 * NSEC_PER_MSEC)

/* These bound the memory. A file that is mapped this often is kept without waiting for a sample. */
#define MAX_RANGES_PER_FILE 64
#define MAX_RANGES 65536
#define MAX_FILES 16384

struct file {
	struct file_identity identity;
	char *path;
	unsigned int ranges;
	bool is_wanted;
	bool is_done;
};

struct range {
	struct file *file;
	uint32_t pid;
	uint64_t start;
	uint64_t end;
};

/*
 * Samples are matched with mappings by address alone, so a forked child needs no maps of its own.
 * When two processes have code at one address, that only keeps a file too many.
 */
struct hit {
	uint64_t address;
	uint32_t pid;
};

struct mapped_files {
	struct header *header;
	GHashTable *inodes; /* "DEVICE INODE PATH" -> struct build_id, since the last match */

	struct cache_writer *writer; /* NULL without a cache */
	bool keeps_all;
	bool has_kernel;
	GHashTable *files; /* a set of struct file, by build id */
	GArray *ranges; /* of the files that are not done */
	GArray *hits; /* since the last match */
	uint64_t match_at;
	uint64_t recent[RECENT_PAGES]; /* pages that no new sample needs to report */
};

static guint file_hash(const void *file)
{
	guint hash;

	memcpy(&hash, ((const struct file *)file)->identity.build_id.bytes, sizeof(hash));
	return hash;
}

static gboolean file_equal(const void *left, const void *right)
{
	const struct file *a = left, *b = right;

	return !memcmp(&a->identity.build_id, &b->identity.build_id, sizeof(struct build_id)) &&
	       !strcmp(a->path, b->path);
}

static void file_free(void *file)
{
	g_free(((struct file *)file)->path);
	g_free(file);
}

struct mapped_files *mapped_files_new(struct header *header)
{
	struct mapped_files *files = g_new0(struct mapped_files, 1);

	files->header = header;
	files->inodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	files->files = g_hash_table_new_full(file_hash, file_equal, file_free, NULL);
	files->ranges = array_of(struct range);
	files->hits = array_of(struct hit);
	return files;
}

void mapped_files_free(struct mapped_files *files)
{
	cache_writer_free(files->writer);
	g_hash_table_unref(files->inodes);
	g_hash_table_unref(files->files);
	g_array_unref(files->ranges);
	g_array_unref(files->hits);
	g_free(files);
}

void mapped_files_use_cache(struct mapped_files *files, bool keeps_all)
{
	files->writer = cache_writer_new();
	files->keeps_all = keeps_all;
}

static int open_mapped(const struct range *range, uint32_t pid)
{
	const struct file_mapping mapping = { (pid_t)pid, range->start, range->end,
					      range->file->identity };

	return file_open_mapped(&mapping, range->file->path);
}

static struct range range_of(const struct mmap2_record *record, struct file *file)
{
	const struct mmap_body *body = &record->body;

	return (struct range){ file, body->pid, body->start, body->start + body->size };
}

static struct build_id read_build_id(const struct mmap2_record *record, uint64_t time)
{
	struct file file = {
		.identity.device = makedev(record->extra.major, record->extra.minor),
		.identity.inode = record->extra.inode,
		.identity.mapped_at =
			time ? time - clock_perf_now() + clock_read(CLOCK_REALTIME) : 0,
		.path = (char *)record->path,
	};
	const struct range range = range_of(record, &file);
	const int fd = record->extra.inode ? open_mapped(&range, range.pid) : -ENOENT;
	struct build_id id = {};

	if (fd >= 0) {
		id = elf_build_id(fd);
		close(fd);
	}
	return id;
}

/* Most running processes map the same few files, and no inode is reused while it is mapped. */
static struct build_id recall_build_id(struct mapped_files *files,
				       const struct mmap2_record *record)
{
	const struct mmap2_extra *extra = &record->extra;
	g_autofree char *key = g_strdup_printf("%x:%x %" PRIu64 " %s", extra->major, extra->minor,
					       extra->inode, record->path);
	const struct build_id *known = g_hash_table_lookup(files->inodes, key);
	const struct build_id id = known ? *known : read_build_id(record, 0);

	if (!known && id.size)
		g_hash_table_insert(files->inodes, g_steal_pointer(&key),
				    g_memdup2(&id, sizeof(id)));
	return id;
}

/* The kernel gives none before Linux 5.12, or if the file's first page is not in memory. */
static struct build_id complete_build_id(struct mapped_files *files, struct mmap2_record *record,
					 uint64_t time)
{
	struct mmap2_extra *extra = &record->extra;
	struct build_id id = {};

	if (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		id.size = MIN(extra->build_id_size, BUILD_ID_MAX);
		memcpy(id.bytes, extra->build_id, id.size);
		return id;
	}
	if (!time)
		id = recall_build_id(files, record);
	else if (!jit_is_anon_mapping(record->path))
		id = read_build_id(record, time);
	if (id.size) {
		record->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		*extra = (struct mmap2_extra){ .build_id_size = id.size,
					       .prot = extra->prot,
					       .flags = extra->flags };
		memcpy(extra->build_id, id.bytes, id.size);
	}
	return id;
}

static void keep_file(struct mapped_files *files, const struct range *range, uint32_t pid)
{
	struct file *file = range->file;
	int fd = open_mapped(range, pid);

	if (fd < 0 && pid != range->pid)
		fd = open_mapped(range, range->pid);
	file->is_wanted = true;
	file->is_done = fd >= 0;
	if (fd >= 0)
		cache_writer_add_file(files->writer, file->path, &file->identity.build_id, fd);
}

static void watch(struct mapped_files *files, const struct mmap2_record *record,
		  const struct build_id *id)
{
	struct file key = { .identity.build_id = *id, .path = (char *)record->path };
	struct file *file = g_hash_table_lookup(files->files, &key);
	struct range range;

	if (!file && g_hash_table_size(files->files) == MAX_FILES) {
		cache_writer_skip(files->writer, record->path, "too many files were mapped");
		return;
	}
	if (!file) {
		key.path = g_strdup(key.path);
		file = g_memdup2(&key, sizeof(key));
		g_hash_table_add(files->files, file);
	}
	if (file->is_done)
		return;

	range = range_of(record, file);
	if (files->keeps_all || file->ranges == MAX_RANGES_PER_FILE ||
	    files->ranges->len == MAX_RANGES) {
		keep_file(files, &range, range.pid);
		return;
	}
	file->ranges++;
	g_array_append_val(files->ranges, range);
	memset(files->recent, 0, sizeof(files->recent));
}

void mapped_files_see_mapping(struct mapped_files *files, struct mmap2_record *record,
			      uint64_t time)
{
	struct build_id id;

	if (record->header.misc & PERF_RECORD_MISC_MMAP_DATA || record->path[0] != '/' ||
	    record->path[1] == '/')
		return;
	id = complete_build_id(files, record, time);
	if (!id.size)
		return;

	/* For other tools. markrec's readers go by the record, as one path can have many files. */
	if (!g_hash_table_contains(files->header->build_ids, record->path))
		header_add_build_id(files->header, record->path, &id);
	if (files->writer)
		watch(files, record, &id);
}

static inline void see_address(struct mapped_files *files, uint64_t address, uint32_t pid)
{
	const uint64_t page = address >> PAGE_BITS;
	uint64_t *recent = &files->recent[page % RECENT_PAGES];

	if (address > INT64_MAX) {
		files->has_kernel |= address < PERF_CONTEXT_MAX;
	} else if (*recent != page) {
		*recent = page;
		g_array_append_vals(files->hits, &(struct hit){ address, pid }, 1);
	}
}

void mapped_files_see_sample(struct mapped_files *files, const struct sample_head *sample,
			     uint64_t sample_type)
{
	const uint64_t *words = (const uint64_t *)(sample + 1);
	struct cursor in = cursor_over(words, sample->header.size - sizeof(*sample));

	if (!files->writer)
		return;
	see_address(files, sample->ip, sample->pid);
	if (!(sample_type & PERF_SAMPLE_CALLCHAIN))
		return;
	if (sample_type & PERF_SAMPLE_PERIOD)
		cursor_u64(&in);
	for (uint64_t left = cursor_u64(&in); left && cursor_left(&in); left--)
		see_address(files, cursor_u64(&in), sample->pid);
}

static int hit_compare(const void *left, const void *right)
{
	return COMPARE(((const struct hit *)left)->address, ((const struct hit *)right)->address);
}

static const struct hit *hit_within(const GArray *hits, const struct range *range)
{
	const unsigned int below = array_count_up_to(hits, sizeof(struct hit), 0, range->end - 1);
	const struct hit *hit = below ? array_at(struct hit, hits, below - 1) : NULL;

	return hit && hit->address >= range->start ? hit : NULL;
}

static void match_hits(struct mapped_files *files)
{
	unsigned int kept = 0;

	if (files->has_kernel)
		cache_writer_add_kallsyms(files->writer);
	if (!files->hits->len)
		return;

	cache_writer_add_vdso(files->writer);
	g_array_sort(files->hits, hit_compare);
	array_for_each(const struct range, range, files->ranges) {
		const struct hit *hit =
			range->file->is_done ? NULL : hit_within(files->hits, range);

		if (hit)
			keep_file(files, range, hit->pid);
		if (hit || range->file->is_done)
			range->file->ranges--;
		else
			*array_at(struct range, files->ranges, kept++) = *range;
	}
	g_array_set_size(files->ranges, kept);
	g_array_set_size(files->hits, 0);
}

void mapped_files_end_pass(struct mapped_files *files, uint64_t now)
{
	if (now < files->match_at || now == UINT64_MAX)
		return;
	files->match_at = now + MATCH_INTERVAL_NS;
	g_hash_table_remove_all(files->inodes);
	if (files->writer)
		match_hits(files);
}

static void note_if_missed(void *key, void *unused G_GNUC_UNUSED, void *writer)
{
	const struct file *file = key;

	if (file->is_wanted && !file->is_done)
		cache_writer_miss(writer, file->path, &file->identity.build_id);
}

void mapped_files_finish(struct mapped_files *files)
{
	if (!files->writer)
		return;
	match_hits(files);
	g_hash_table_foreach(files->files, note_if_missed, files->writer);
	g_clear_pointer(&files->writer, cache_writer_free);
}
