// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "symbols/dso.h"
#include "symbols/elf.h"
#include "symbols/jit.h"
#include "symbols/kallsyms.h"

enum dso_kind {
	DSO_ANONYMOUS,
	DSO_FILE,
	DSO_JIT,
	DSO_VDSO,
	DSO_KERNEL,
	DSO_MODULE,
};

struct dso {
	struct dsos *owner;
	enum dso_kind kind;
	char *name;
	char *ref_symbol; /* for the kernel: the symbol that offsets count from */
	struct build_id recorded;
	struct symtab *symtab;
	struct source *source;
	bool has_tried_source;
	bool is_usable;
};

struct dsos {
	const struct header *header;
	GHashTable *all; /* a set of struct dso */
	char *kallsyms;
};

static guint dso_hash(const void *dso)
{
	return g_str_hash(((const struct dso *)dso)->name);
}

static gboolean dso_equal(const void *left, const void *right)
{
	const struct dso *a = left, *b = right;

	return a->kind == b->kind && !strcmp(a->name, b->name) &&
	       a->recorded.size == b->recorded.size &&
	       !memcmp(a->recorded.bytes, b->recorded.bytes, a->recorded.size);
}

static void dso_free(void *data)
{
	struct dso *dso = data;

	source_free(dso->source);
	symtab_free(dso->symtab);
	g_free(dso->name);
	g_free(dso->ref_symbol);
	g_free(dso);
}

struct dsos *dsos_new(const struct header *header)
{
	struct dsos *dsos = g_new0(struct dsos, 1);

	/* With it set, libdw would stop to download debug files for every stripped library. */
	unsetenv("DEBUGINFOD_URLS");
	dsos->header = header;
	dsos->all = g_hash_table_new_full(dso_hash, dso_equal, dso_free, NULL);
	return dsos;
}

void dsos_free(struct dsos *dsos)
{
	g_hash_table_unref(dsos->all);
	g_free(dsos->kallsyms);
	g_free(dsos);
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
	if (g_str_has_prefix(mmap->path, KERNEL_DSO)) {
		/* The path ends in a symbol's name, and the offset is that symbol's address. */
		dso->kind = DSO_KERNEL;
		dso->name = g_strdup(KERNEL_DSO);
		dso->ref_symbol = g_strdup(mmap->path + strlen(KERNEL_DSO));
		*offset = mmap->start - mmap->offset;
	} else {
		dso->kind = DSO_MODULE;
		dso->name = module_name(mmap->path);
		*offset = 0;
	}
}

static void identify_user_dso(struct dso *dso, const struct record *record, uint64_t *offset)
{
	const struct record_mmap *mmap = &record->mmap;

	if (jit_is_anon_mapping(mmap->path)) {
		dso->kind = DSO_JIT;
		dso->name = g_strdup_printf("/tmp/perf-%u.map", record->pid);
		*offset = mmap->start;
		return;
	}

	dso->name = g_strdup(mmap->path);
	/* markrec can read only its own 64-bit vDSO. A 32-bit program has a different one. */
	if (!strcmp(mmap->path, "[vdso]") && mmap->start > UINT32_MAX)
		dso->kind = DSO_VDSO;
	else if (mmap->path[0] == '/' && mmap->path[1] != '/')
		dso->kind = DSO_FILE;
}

struct dso *dsos_get(struct dsos *dsos, const struct record *mmap, uint64_t *offset)
{
	struct dso *dso = g_new0(struct dso, 1), *known;
	const struct build_id *listed;

	*offset = mmap->mmap.offset;
	if ((mmap->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		identify_kernel_dso(dso, &mmap->mmap, offset);
	else
		identify_user_dso(dso, mmap, offset);

	/* The vDSO and the modules are checked against the kernel's build id. */
	listed = g_hash_table_lookup(dsos->header->build_ids,
				     dso->kind == DSO_FILE ? dso->name : KERNEL_DSO);
	if (dso->kind == DSO_FILE && mmap->mmap.build_id.size)
		dso->recorded = mmap->mmap.build_id;
	else if (listed)
		dso->recorded = *listed;

	known = g_hash_table_lookup(dsos->all, dso);
	if (known) {
		dso_free(dso);
		return known;
	}
	dso->owner = dsos;
	g_hash_table_add(dsos->all, dso);
	return dso;
}

const char *dso_name(const struct dso *dso)
{
	return dso->name;
}

static bool build_id_matches(const struct dso *dso, struct build_id now)
{
	return !dso->recorded.size || build_id_equal(&dso->recorded, &now);
}

/* The loaders return NULL, or why there are no symbols. */
static const char *load_elf(struct dso *dso, int fd)
{
	const char *problem = NULL;

	if (fd < 0)
		return g_strerror(-fd);

	if (dso->kind == DSO_FILE && !build_id_matches(dso, elf_build_id(fd)))
		problem = "it has changed since the recording (its build id differs)";
	else if (elf_load_symbols(fd, dso->name, dso->symtab))
		problem = "it is not an ELF file";
	close(fd);
	return problem;
}

static const char *load_jit(struct dso *dso)
{
	const int fd = regular_file_open(dso->name);

	if (fd < 0)
		return g_strerror(-fd);
	jit_load_symbols(fd, dso->symtab);
	return NULL;
}

static uint64_t module_address(const char *name)
{
	g_autoptr(GArray) modules = kernel_modules();

	array_for_each(const struct kernel_module, module, modules)
		if (!strcmp(module->name, name))
			return module->start;
	return 0;
}

/* Offsets count from the current load address, which changes at each boot. */
static const char *load_kallsyms(struct dso *dso)
{
	const bool is_module = dso->kind == DSO_MODULE;
	const uint64_t base =
		is_module ? module_address(dso->name) : kernel_symbol_address(dso->ref_symbol);

	if (!base && is_module)
		return "it is not loaded, or its address is hidden from this user";
	if (!base)
		return "/proc/kallsyms hides addresses from this user (see kernel.kptr_restrict)";

	if (!dso->owner->kallsyms)
		dso->owner->kallsyms = kallsyms_read();
	kallsyms_load(dso->owner->kallsyms, is_module ? dso->name : "", base, dso->symtab);
	return NULL;
}

static const char *load(struct dso *dso)
{
	if (dso->kind == DSO_ANONYMOUS)
		return NULL;
	if (dso->kind == DSO_FILE)
		return load_elf(dso, regular_file_open(dso->name));
	if (dso->kind == DSO_JIT)
		return load_jit(dso);
	if (!build_id_matches(dso, kernel_build_id()))
		return "the recording was made on another kernel";
	if (dso->kind == DSO_VDSO)
		return load_elf(dso, elf_open_own_vdso());
	return load_kallsyms(dso);
}

static void load_once(struct dso *dso)
{
	const char *problem;

	if (dso->symtab)
		return;

	dso->symtab = symtab_new();
	problem = load(dso);
	symtab_sort(dso->symtab);
	dso->is_usable = !problem;
	if (problem)
		note("no symbols for %s: %s", dso->name, problem);
}

const struct symbol *dso_symbol(struct dso *dso, uint64_t offset)
{
	load_once(dso);
	return symtab_find(dso->symtab, offset);
}

/* Its DWARF takes longer to unpack than most reports take, and its inlined code explains nothing. */
static bool is_c_library(const char *path)
{
	return strstr(path, "/libc.so") || strstr(path, "/libm.so") || strstr(path, "/ld-linux");
}

const struct source_frame *dso_frames(struct dso *dso, const struct symbol *symbol, uint64_t offset)
{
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
	if (dso->is_usable && dso->kind == DSO_FILE)
		return regular_file_open(dso->name);
	return dso->is_usable && dso->kind == DSO_VDSO ? elf_open_own_vdso() : -ENOEXEC;
}
