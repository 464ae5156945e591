// SPDX-License-Identifier: GPL-2.0
/* Finds the binaries of running processes, without opening any. */
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "host/procfs.h"
#include "symbols/identity.h"
#include "symbols/sites/binaries.h"

#define DELETED " (deleted)"

struct scan {
	struct binaries *binaries;
	GHashTable *files; /* by file_key(), a struct binary */
	GHashTable *roots; /* a set of file_key() */
};

static char *file_key(dev_t device, ino_t inode)
{
	return g_strdup_printf("%jx:%jx", (uintmax_t)device, (uintmax_t)inode);
}

static void add_mapping(struct scan *scan, const struct file_mapping *mapping, char *path,
			bool is_program)
{
	g_autofree char *key = file_key(mapping->identity.device, mapping->identity.inode);
	struct binary *binary = g_hash_table_lookup(scan->files, key);

	if (!binary) {
		if (g_str_has_suffix(path, DELETED))
			path[strlen(path) - strlen(DELETED)] = '\0';
		binary = binary_new(path, mapping->pid, -1);
		g_ptr_array_add(scan->binaries->all, binary);
		g_hash_table_insert(scan->files, g_steal_pointer(&key), binary);
	}
	binary->is_program |= is_program;
	g_array_append_val(binary->mappings, *mapping);
}

static void add_root(struct scan *scan, pid_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/root", pid);
	struct stat st;

	if (!stat(link, &st) && g_hash_table_add(scan->roots, file_key(st.st_dev, st.st_ino)))
		g_array_append_val(scan->binaries->pids, pid);
}

static void add_process(struct scan *scan, pid_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
	g_autofree char *program = g_file_read_link(link, NULL);
	g_autofree char *maps = procfs_read(pid, "maps");
	struct file_mapping mapping = { .pid = pid };

	add_root(scan, pid);
	for (char *rest = maps; rest;) {
		char access[5];
		uint64_t offset;
		char *path = file_mapping_parse(strsep(&rest, "\n"), &mapping, access, &offset);

		/* A uprobe has no effect on a shared mapping. */
		if (path && strstr(access, "xp"))
			add_mapping(scan, &mapping, path, !g_strcmp0(path, program));
	}
}

static int programs_first(const void *left, const void *right)
{
	const struct binary *const *a = left, *const *b = right;

	return COMPARE((*b)->is_program, (*a)->is_program);
}

struct binaries *binaries_of_processes(const GArray *pids)
{
	g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) roots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct scan scan = { .binaries = binaries_new(), .files = files, .roots = roots };

	array_for_each(const pid_t, pid, pids)
		add_process(&scan, *pid);
	g_ptr_array_sort(scan.binaries->all, programs_first);
	binaries_seal(scan.binaries);
	return scan.binaries;
}
