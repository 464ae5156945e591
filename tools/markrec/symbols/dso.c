// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "base/hash.h"
#include "host/view.h"
#include "symbols/cache.h"
#include "symbols/dso.h"
#include "symbols/elf.h"
#include "symbols/jit.h"
#include "symbols/jit_functions.h"
#include "symbols/kallsyms.h"
#include "symbols/store.h"

#define OTHER_KERNEL "the recording was made on another kernel"
#define HIDDEN_KERNEL KALLSYMS " hides addresses from this user (see kernel.kptr_restrict)"

enum dso_kind {
	DSO_ANONYMOUS,
	DSO_FILE,
	DSO_JIT,
	DSO_JITDUMP,
	DSO_VDSO,
	DSO_KERNEL,
	DSO_MODULE,
};

struct dso {
	struct dsos *owner;
	enum dso_kind kind;
	char *name;
	struct file_identity recorded;
	char *path; /* of the ELF file that was found for it, or NULL */
	struct symtab *symtab;
	struct source *source;
	struct jit_functions *map_functions;
	struct jitdump *jitdump;
	struct jitdump_mapping jitdump_mapping;
	const struct packed_dso *packed;
	struct packed_dso *log;
	const char *problem; /* why it has no symbols */
	bool has_tried_source;
};

struct dsos {
	const struct header *header;
	GHashTable *all; /* a set of struct dso */
	struct packed *packed; /* a packed file's only source of names, or NULL */
	struct packed *log;
	char *kallsyms;
	uint64_t time;
	struct origin here;
	struct { /* from its mmap record */
		struct build_id id;
		char *ref_symbol; /* the symbol that offsets count from */
		uint64_t ref_address;
		uint64_t running_address; /* of that symbol in this machine's kernel, or 0 */
		bool has_running_address;
	} kernel;
};

/* One path may stand for many files, as in a loop that compiles a program and runs it. */
static guint dso_hash(const void *key)
{
	const struct dso *dso = key;
	guint hash = g_str_hash(dso->name) ^ hash_number(dso->recorded.inode) ^
		     hash_number(~(uint64_t)dso->recorded.device);

	for (unsigned int i = 0; i < dso->recorded.build_id.size; i++)
		hash = hash_number((uint64_t)hash << 8 | dso->recorded.build_id.bytes[i]);
	return hash;
}

static gboolean dso_equal(const void *left, const void *right)
{
	const struct dso *a = left, *b = right;

	return a->kind == b->kind && !strcmp(a->name, b->name) &&
	       a->recorded.inode == b->recorded.inode && a->recorded.device == b->recorded.device &&
	       !memcmp(&a->recorded.build_id, &b->recorded.build_id, sizeof(struct build_id));
}

static void dso_free(void *data)
{
	struct dso *dso = data;

	jit_functions_free(dso->map_functions);
	jitdump_free(dso->jitdump);
	source_free(dso->source);
	symtab_free(dso->symtab);
	g_free(dso->name);
	g_free(dso->path);
	g_free(dso);
}

static struct build_id listed_build_id(const struct dsos *dsos, const char *path)
{
	const struct build_id *listed = g_hash_table_lookup(dsos->header->build_ids, path);

	return listed ? *listed : (struct build_id){};
}

struct dsos *dsos_new(const struct header *header)
{
	struct dsos *dsos = g_new0(struct dsos, 1);

	store_prepare();
	dsos->header = header;
	dsos->packed = header->packed_symbols ? packed_load(header->packed_symbols) : NULL;
	dsos->here = origin_here();
	dsos->kernel.id = listed_build_id(dsos, KERNEL_DSO);
	dsos->all = g_hash_table_new_full(dso_hash, dso_equal, dso_free, NULL);
	return dsos;
}

void dsos_free(struct dsos *dsos)
{
	g_hash_table_unref(dsos->all);
	packed_free(dsos->packed);
	g_free(dsos->kallsyms);
	g_free(dsos->kernel.ref_symbol);
	g_free(dsos);
}

void dsos_log_lookups(struct dsos *dsos, struct packed *log)
{
	dsos->log = log;
}

/* perf names a module by its file, such as /lib/modules/.../virtio-pci.ko.xz. */
static char *module_name(const char *path)
{
	const char *base = strrchr(path, '/');

	if (!base)
		return g_strdup(path);
	return g_strdelimit(g_strdup_printf("[%.*s]", (int)strcspn(base + 1, "."), base + 1), "-",
			    '_');
}

static void identify_kernel_dso(struct dso *dso, const struct record_mmap *mmap, uint64_t *offset)
{
	struct dsos *dsos = dso->owner;

	if (!g_str_has_prefix(mmap->path, KERNEL_DSO)) {
		dso->kind = DSO_MODULE;
		dso->name = module_name(mmap->path);
		dso->recorded.build_id =
			mmap->build_id.size ? mmap->build_id : listed_build_id(dsos, mmap->path);
		*offset = 0;
		return;
	}

	/* The path ends in a symbol's name, and the offset is that symbol's address. */
	dso->kind = DSO_KERNEL;
	dso->name = g_strdup(KERNEL_DSO);
	*offset = mmap->start - mmap->offset;
	if (dsos->kernel.ref_symbol)
		return;
	dsos->kernel.ref_symbol = g_strdup(mmap->path + strlen(KERNEL_DSO));
	dsos->kernel.ref_address = mmap->offset;
	if (mmap->build_id.size)
		dsos->kernel.id = mmap->build_id;
}

static bool is_remote(const struct dsos *dsos)
{
	const char *hostname = dsos->header->origin.hostname;

	return *hostname && strcmp(hostname, dsos->here.hostname) != 0;
}

/* A mapping that was there before the recording has the time 0. */
static uint64_t mapped_at(const struct header *header, const struct record *record)
{
	const uint64_t time = record->time ?: header->first_time;

	return time && header->origin.wall_offset ? time + header->origin.wall_offset :
						    header->origin.written_at;
}

static struct file_identity file_identity(const struct dsos *dsos, const struct record *record)
{
	const struct header *header = dsos->header;
	const struct record_mmap *mmap = &record->mmap;
	struct file_identity identity = { .build_id = mmap->build_id };

	/* Where markrec has put every id into its record, the list's is of another file. */
	if (!identity.build_id.size && !(header->by_markrec && record->event->attr.build_id))
		identity.build_id = listed_build_id(dsos, mmap->path);
	if (identity.build_id.size)
		return identity;

	identity.device = makedev(mmap->major, mmap->minor);
	identity.inode = mmap->inode;
	identity.mapped_at = mapped_at(header, record);
	identity.is_remote = is_remote(dsos);
	return identity;
}

static void identify_user_dso(struct dso *dso, const struct record *record, uint64_t *offset)
{
	const uint64_t wall_offset = dso->owner->header->origin.wall_offset;
	const struct record_mmap *mmap = &record->mmap;

	/* A memfd with a build id holds a program, and no JIT's code. */
	if (jit_is_anon_mapping(mmap->path) && !mmap->build_id.size) {
		dso->kind = DSO_JIT;
		dso->name = g_strdup_printf("/tmp/perf-%u.map", record->pid);
		dso->recorded.is_remote = is_remote(dso->owner);
		dso->recorded.written_since =
			record->time && wall_offset ? record->time + wall_offset : 0;
		*offset = mmap->start;
		return;
	}

	dso->name = g_strdup(mmap->path);
	if (jitdump_is_path(mmap->path)) {
		const struct perf_event_attr *attr = &record->event->attr;

		dso->kind = DSO_JITDUMP;
		dso->recorded = file_identity(dso->owner, record);
		dso->recorded.mapped_at = 0; /* it grows after it is mapped */
		dso->jitdump_mapping = (struct jitdump_mapping){
			record->time, attr->use_clockid && attr->clockid == CLOCK_MONOTONIC
		};
		return;
	}

	/* markrec knows only the 64-bit vDSO. A 32-bit program has a different one. */
	if (!strcmp(mmap->path, "[vdso]") && mmap->start > UINT32_MAX)
		dso->kind = DSO_VDSO;
	else if (mmap->path[0] == '/' && mmap->path[1] != '/')
		dso->kind = DSO_FILE;
	if (dso->kind != DSO_ANONYMOUS)
		dso->recorded = file_identity(dso->owner, record);
}

struct dso *dsos_get(struct dsos *dsos, const struct record *mmap, uint64_t *offset)
{
	struct dso *dso = g_new0(struct dso, 1), *known;

	dso->owner = dsos;
	*offset = mmap->mmap.offset;
	if ((mmap->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		identify_kernel_dso(dso, &mmap->mmap, offset);
	else
		identify_user_dso(dso, mmap, offset);

	known = g_hash_table_lookup(dsos->all, dso);
	if (known) {
		/* Each pass over the recording comes to this record again. */
		if (known->jitdump)
			jitdump_rewind(known->jitdump);
		dso_free(dso);
		return known;
	}
	g_hash_table_add(dsos->all, dso);
	return dso;
}

void dsos_set_time(struct dsos *dsos, uint64_t time)
{
	dsos->time = time;
}

const char *dso_name(const struct dso *dso)
{
	return dso->name;
}

/* The loaders return NULL, or why there are no symbols. */
static const char *load_elf(struct dso *dso, int fd)
{
	int err;

	if (fd < 0)
		return g_strerror(-fd);
	err = elf_load_symbols(fd, dso->name, &store_callbacks, dso->symtab);
	close(fd);
	return err ? "it is not an ELF file" : NULL;
}

static const char *load_file(struct dso *dso)
{
	const char *problem = NULL;
	g_autofree char *path = store_find(dso->name, &dso->recorded, &problem);
	const int fd = path ? regular_file_open(path) : -ENOENT;

	if (fd < 0)
		return path ? g_strerror(-fd) : problem;
	if (dso->kind == DSO_JIT) {
		jit_load_symbols(fd, dso->symtab);
		dso->map_functions = jit_functions_new();
		return NULL;
	}
	if (dso->kind == DSO_JITDUMP) {
		dso->jitdump = jitdump_read(fd, dso->jitdump_mapping, &problem);
		return problem;
	}
	dso->path = g_steal_pointer(&path);
	return load_elf(dso, fd);
}

/* Looking for a symbol that is not there reads all of kallsyms. */
static uint64_t running_address(struct dsos *dsos)
{
	if (dsos->kernel.ref_symbol && !dsos->kernel.has_running_address) {
		dsos->kernel.running_address = kernel_symbol_address(dsos->kernel.ref_symbol);
		dsos->kernel.has_running_address = true;
	}
	return dsos->kernel.running_address;
}

/*
 * Returns NULL if the running kernel is the recording's. Builds can share a release, so without a
 * build id it must also be this machine's, and lie at the same address.
 */
static const char *kernel_mismatch(struct dsos *dsos)
{
	const struct origin *origin = &dsos->header->origin;
	const struct build_id running = kernel_build_id();
	const uint64_t address = running_address(dsos);

	if (dsos->kernel.id.size)
		return build_id_equal(&dsos->kernel.id, &running) ? NULL : OTHER_KERNEL;
	if (*origin->release && strcmp(origin->release, dsos->here.release) != 0)
		return OTHER_KERNEL;
	if (!*origin->release || is_remote(dsos) ||
	    (address && address != dsos->kernel.ref_address))
		return "the recording has no build id for its kernel, and may be from another kernel";
	return NULL;
}

static char *find_cached_kernel_file(const struct dsos *dsos, const char *file)
{
	return cache_find(&(struct cache_key){ KERNEL_DSO, &dsos->kernel.id, file });
}

/* Offsets count from the reference symbol, whose address changes at each boot. */
static const char *load_kernel(struct dso *dso)
{
	struct dsos *dsos = dso->owner;
	const char *problem = kernel_mismatch(dsos);
	uint64_t base = problem ? 0 : running_address(dsos);
	g_autofree char *cached = NULL, *text = NULL;

	if (base) {
		dsos->kallsyms = dsos->kallsyms ?: kallsyms_read(KALLSYMS);
		kallsyms_load(dsos->kallsyms, "", base, dso->symtab);
		return NULL;
	}

	cached = find_cached_kernel_file(dsos, CACHE_KALLSYMS);
	base = cached ? kallsyms_address(cached, dsos->kernel.ref_symbol) : 0;
	if (!base)
		return problem ?: HIDDEN_KERNEL;
	text = kallsyms_read(cached);
	kallsyms_load(text, "", base, dso->symtab);
	return NULL;
}

/* A cached kallsyms is of no use here: it may be from a boot that had another build of the module. */
static const char *load_module(struct dso *dso)
{
	struct dsos *dsos = dso->owner;
	g_autoptr(GArray) modules = kernel_modules();
	const char *problem = kernel_mismatch(dsos);

	if (problem)
		return problem;
	array_for_each(const struct kernel_module, module, modules) {
		struct build_id loaded;

		if (strcmp(module->name, dso->name) != 0 || !module->start)
			continue;
		loaded = kernel_module_build_id(module);
		if (dso->recorded.build_id.size &&
		    !build_id_equal(&dso->recorded.build_id, &loaded))
			return "another build of it is loaded now";
		dsos->kallsyms = dsos->kallsyms ?: kallsyms_read(KALLSYMS);
		kallsyms_load(dsos->kallsyms, dso->name, module->start, dso->symtab);
		return NULL;
	}
	return "it is not loaded, or its address is hidden from this user";
}

/* Stock perf records the vDSO's own build id. Otherwise the vDSO goes with the kernel. */
static const char *load_vdso(struct dso *dso)
{
	const struct build_id *id = &dso->recorded.build_id;
	const int own = elf_open_own_vdso();
	const char *problem = kernel_mismatch(dso->owner);

	if (id->size)
		problem = file_mismatch(own, &dso->recorded) ? "it is another kernel's" : NULL;
	if (!problem)
		return load_elf(dso, own);
	if (own >= 0)
		close(own);

	dso->path = id->size ? cache_find(&(struct cache_key){ dso->name, id, CACHE_VDSO }) :
			       find_cached_kernel_file(dso->owner, CACHE_VDSO);
	return dso->path ? load_elf(dso, regular_file_open(dso->path)) : problem;
}

static const char *load_packed(struct dso *dso)
{
	dso->packed = packed_dso(dso->owner->packed, dso->name, &dso->recorded);
	return packed_problem(dso->packed);
}

static const char *load(struct dso *dso)
{
	if (dso->owner->packed)
		return load_packed(dso);

	switch (dso->kind) {
	case DSO_FILE:
	case DSO_JIT:
	case DSO_JITDUMP:
		return load_file(dso);
	case DSO_VDSO:
		return load_vdso(dso);
	case DSO_KERNEL:
		return load_kernel(dso);
	case DSO_MODULE:
		return load_module(dso);
	default:
		return NULL;
	}
}

static void load_once(struct dso *dso)
{
	if (dso->symtab)
		return;

	dso->symtab = symtab_new();
	dso->problem = load(dso);
	symtab_sort(dso->symtab);
	if (dso->problem)
		note("no symbols for %s%s: %s", dso->name,
		     dso->packed ? " where the file was packed" : "", dso->problem);
}

/* Any address may be a return address, whose frames are those of the instruction before. */
static void log_lookup(struct dso *dso, const struct symbol *symbol, uint64_t offset)
{
	struct packed_result result = { symbol, symbol ? dso_frames(dso, symbol, offset) : NULL };
	const uint64_t now = dso->owner->time;

	if (!dso->log) {
		dso->log = packed_dso(dso->owner->log, dso->name, &dso->recorded);
		packed_set_problem(dso->log, dso->problem);
	}
	packed_add(dso->log, offset, now, result);
	result.frame =
		symbol && offset > symbol->start ? dso_frames(dso, symbol, offset - 1) : NULL;
	if (result.frame)
		packed_add(dso->log, offset - 1, now, result);
}

bool dso_is_generated(const struct dso *dso)
{
	return dso->kind == DSO_JIT || dso->kind == DSO_JITDUMP;
}

const struct jit_code *dso_jit_code(struct dso *dso, uint64_t offset)
{
	if (dso->kind != DSO_JITDUMP)
		return NULL;
	load_once(dso);
	return dso->jitdump ? jitdump_find(dso->jitdump, offset, dso->owner->time) : NULL;
}

static const struct symbol *find_symbol(struct dso *dso, uint64_t offset)
{
	const struct jit_code *code = dso_jit_code(dso, offset);

	if (code)
		return &code->symbol;
	load_once(dso);
	return dso->packed ? packed_find(dso->packed, offset, dso->owner->time).symbol :
			     symtab_find(dso->symtab, offset);
}

const struct symbol *dso_symbol(struct dso *dso, uint64_t offset)
{
	const struct symbol *symbol = find_symbol(dso, offset);

	if (G_UNLIKELY(dso->owner->log))
		log_lookup(dso, symbol, offset);
	return symbol;
}

/* Its DWARF takes longer to unpack than most reports take, and its inlined code explains nothing. */
static bool is_c_library(const char *path)
{
	return strstr(path, "/libc.so") || strstr(path, "/libm.so") || strstr(path, "/ld-linux");
}

const struct source_frame *dso_frames(struct dso *dso, const struct symbol *symbol, uint64_t offset)
{
	const struct jit_code *code = dso_jit_code(dso, offset);

	if (code)
		return &code->frame;
	if (dso->map_functions)
		return jit_functions_frame(dso->map_functions, symbol->name);
	if (dso->packed)
		return packed_find(dso->packed, offset, dso->owner->time).frame;
	if (!dso->has_tried_source && dso->kind == DSO_FILE && !is_c_library(dso->name)) {
		const int fd = dso_open(dso);

		dso->source = fd < 0 ? NULL : source_open(fd, dso->name);
	}
	dso->has_tried_source = true;
	return dso->source ? source_frames(dso->source, symbol, offset) : NULL;
}

int dso_open(struct dso *dso)
{
	load_once(dso);
	if (dso->problem || dso->packed)
		return -ENOEXEC;
	if (dso->path)
		return regular_file_open(dso->path);
	return dso->kind == DSO_VDSO ? elf_open_own_vdso() : -ENOEXEC;
}
