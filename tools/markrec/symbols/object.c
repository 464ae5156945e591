// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "symbols/elf_file.h"
#include "symbols/jit.h"
#include "symbols/kernel.h"
#include "symbols/object.h"

enum object_kind {
	OBJECT_ANONYMOUS,
	OBJECT_FILE,
	OBJECT_JIT,
	OBJECT_VDSO,
	OBJECT_KERNEL,
	OBJECT_MODULE,
};

struct object {
	struct objects *owner;
	enum object_kind kind;
	char *name;
	char *anchor; /* the kernel's: the symbol that offsets count from */
	struct build_id recorded;
	struct symtab *symtab;
	bool is_usable;
};

struct objects {
	const struct header *header;
	GHashTable *all; /* a set of struct object */
	char *kallsyms;
};

static guint object_hash(const void *object)
{
	return g_str_hash(((const struct object *)object)->name);
}

static gboolean object_equal(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	return a->kind == b->kind && !strcmp(a->name, b->name) &&
	       a->recorded.size == b->recorded.size &&
	       !memcmp(a->recorded.bytes, b->recorded.bytes, a->recorded.size);
}

static void object_free(void *data)
{
	struct object *object = data;

	symtab_free(object->symtab);
	g_free(object->name);
	g_free(object->anchor);
	g_free(object);
}

struct objects *objects_new(const struct header *header)
{
	struct objects *objects = g_new0(struct objects, 1);

	/* With it set, libdw would stop to download debug files for every stripped library. */
	unsetenv("DEBUGINFOD_URLS");
	objects->header = header;
	objects->all = g_hash_table_new_full(object_hash, object_equal, object_free, NULL);
	return objects;
}

void objects_free(struct objects *objects)
{
	g_hash_table_unref(objects->all);
	g_free(objects->kallsyms);
	g_free(objects);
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

static void identify_kernel_part(struct object *object, const struct record_mmap *mmap,
				 uint64_t *offset)
{
	if (g_str_has_prefix(mmap->path, KERNEL_OBJECT)) {
		/* The path ends in a symbol's name, and the offset is that symbol's address. */
		object->kind = OBJECT_KERNEL;
		object->name = g_strdup(KERNEL_OBJECT);
		object->anchor = g_strdup(mmap->path + strlen(KERNEL_OBJECT));
		*offset = mmap->start - mmap->offset;
	} else {
		object->kind = OBJECT_MODULE;
		object->name = module_name(mmap->path);
		*offset = 0;
	}
}

static void identify_user_part(struct object *object, const struct record *record, uint64_t *offset)
{
	const struct record_mmap *mmap = &record->mmap;

	if (jit_may_own(mmap->path)) {
		object->kind = OBJECT_JIT;
		object->name = g_strdup_printf("/tmp/perf-%u.map", record->pid);
		*offset = mmap->start;
		return;
	}

	object->name = g_strdup(mmap->path);
	/* Ours is the 64-bit vDSO, and a 32-bit program has another. */
	if (!strcmp(mmap->path, "[vdso]") && mmap->start > UINT32_MAX)
		object->kind = OBJECT_VDSO;
	else if (mmap->path[0] == '/' && mmap->path[1] != '/')
		object->kind = OBJECT_FILE;
}

struct object *objects_get(struct objects *objects, const struct record *mmap, uint64_t *offset)
{
	struct object *object = g_new0(struct object, 1), *known;
	const struct build_id *listed;

	*offset = mmap->mmap.offset;
	if ((mmap->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		identify_kernel_part(object, &mmap->mmap, offset);
	else
		identify_user_part(object, mmap, offset);

	/* The vDSO and the modules are as good as the kernel that they came with. */
	listed = g_hash_table_lookup(objects->header->build_ids,
				     object->kind == OBJECT_FILE ? object->name : KERNEL_OBJECT);
	if (object->kind == OBJECT_FILE && mmap->mmap.build_id.size)
		object->recorded = mmap->mmap.build_id;
	else if (listed)
		object->recorded = *listed;

	known = g_hash_table_lookup(objects->all, object);
	if (known) {
		object_free(object);
		return known;
	}
	object->owner = objects;
	g_hash_table_add(objects->all, object);
	return object;
}

const char *object_name(const struct object *object)
{
	return object->name;
}

static bool is_as_recorded(const struct object *object, struct build_id now)
{
	return !object->recorded.size || build_id_equal(&object->recorded, &now);
}

/* The loaders return NULL, or why there are no symbols. */
static const char *load_elf(struct object *object, int fd)
{
	const char *problem = NULL;

	if (fd < 0)
		return g_strerror(-fd);

	if (object->kind == OBJECT_FILE && !is_as_recorded(object, elf_build_id(fd)))
		problem = "it has changed since the recording (its build id differs)";
	else if (elf_load_symbols(fd, object->name, object->symtab))
		problem = "it is not an ELF file";
	close(fd);
	return problem;
}

static const char *load_jit(struct object *object)
{
	const int fd = regular_file_open(object->name);

	if (fd < 0)
		return g_strerror(-fd);
	jit_load_symbols(fd, object->symtab);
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

/* Offsets count from where it lies now, which is not where it lay before a reboot. */
static const char *load_kernel_part(struct object *object)
{
	const bool is_module = object->kind == OBJECT_MODULE;
	const uint64_t base =
		is_module ? module_address(object->name) : kernel_symbol_address(object->anchor);

	if (!base && is_module)
		return "it is not loaded, or its address is hidden from this user";
	if (!base)
		return "/proc/kallsyms hides addresses from this user (see kernel.kptr_restrict)";

	if (!object->owner->kallsyms)
		object->owner->kallsyms = kallsyms_read();
	kallsyms_load(object->owner->kallsyms, is_module ? object->name : "", base, object->symtab);
	return NULL;
}

static const char *load(struct object *object)
{
	if (object->kind == OBJECT_ANONYMOUS)
		return NULL;
	if (object->kind == OBJECT_FILE)
		return load_elf(object, regular_file_open(object->name));
	if (object->kind == OBJECT_JIT)
		return load_jit(object);
	if (!is_as_recorded(object, kernel_build_id()))
		return "the recording was made on another kernel";
	if (object->kind == OBJECT_VDSO)
		return load_elf(object, elf_open_own_vdso());
	return load_kernel_part(object);
}

static void load_once(struct object *object)
{
	const char *problem;

	if (object->symtab)
		return;

	object->symtab = symtab_new();
	problem = load(object);
	symtab_seal(object->symtab);
	object->is_usable = !problem;
	if (problem)
		note("no symbols for %s: %s", object->name, problem);
}

const struct symbol *object_symbol(struct object *object, uint64_t offset)
{
	load_once(object);
	return symtab_find(object->symtab, offset);
}

int object_open(struct object *object)
{
	load_once(object);
	if (object->is_usable && object->kind == OBJECT_FILE)
		return regular_file_open(object->name);
	return object->is_usable && object->kind == OBJECT_VDSO ? elf_open_own_vdso() : -ENOEXEC;
}
