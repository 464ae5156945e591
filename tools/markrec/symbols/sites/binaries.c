// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "host/view.h"
#include "symbols/identity.h"
#include "symbols/sites/binaries.h"
#include "symbols/sites/names.h"

#define UNREAD_SHOWN 3

static void target_free(void *data)
{
	struct probe_target *target = data;

	g_array_unref(target->sites);
	g_free((char *)target->name);
	g_free(target);
}

struct binaries *binaries_new(void)
{
	struct binaries *binaries = g_new0(struct binaries, 1);

	binaries->all = g_ptr_array_new_with_free_func((GDestroyNotify)binary_free);
	binaries->pids = array_of(pid_t);
	binaries->targets = g_ptr_array_new_with_free_func(target_free);
	return binaries;
}

void binaries_free(struct binaries *binaries)
{
	if (!binaries)
		return;

	g_ptr_array_unref(binaries->targets);
	g_ptr_array_unref(binaries->all);
	g_array_unref(binaries->pids);
	g_free(binaries);
}

struct probe_target *binaries_add_target(struct binaries *binaries, struct binary *binary,
					 const char *name, GArray *sites)
{
	struct probe_target *target = g_new(struct probe_target, 1);

	*target = (struct probe_target){ .name = g_strdup(name), .binary = binary, .sites = sites };
	g_ptr_array_add(binaries->targets, target);
	return target;
}

static bool is_same_file(struct binary *binary, const char *path, const struct stat *file)
{
	struct stat st;

	/* Only a likely file is opened to compare. */
	if (binary->fd < 0 &&
	    (array_at(struct file_mapping, binary->mappings, 0)->identity.inode == file->st_ino ||
	     !strcmp(binary->path, path)))
		binary_load(binary);
	return binary->fd >= 0 && !fstat(binary->fd, &st) && st.st_dev == file->st_dev &&
	       st.st_ino == file->st_ino;
}

struct binary *binaries_add(struct binaries *binaries, const char *path, pid_t pid, int fd)
{
	struct binary *added;
	struct stat st = {};

	fstat(fd, &st);
	pointers_for_each(struct binary, binary, binaries->all) {
		if (is_same_file(binary, path, &st)) {
			close(fd);
			return binary;
		}
	}
	added = binary_new(path, pid, fd);
	added->label = g_strdup(path);
	g_ptr_array_add(binaries->all, added);
	return added;
}

static const char *base_name(const struct binary *binary)
{
	const char *slash = strrchr(binary->path, '/');

	return slash ? slash + 1 : binary->path;
}

static unsigned int count_of(GHashTable *counts, const char *name)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(counts, name));
}

static void count_up(GHashTable *counts, const char *name)
{
	g_hash_table_insert(counts, (char *)name, GUINT_TO_POINTER(count_of(counts, name) + 1));
}

static char *label_of(const struct binary *binary, GHashTable *counts)
{
	const struct file_mapping *mapping;

	if (count_of(counts, base_name(binary)) == 1)
		return g_strdup(base_name(binary));
	if (count_of(counts, binary->path) == 1 || !binary->mappings->len)
		return g_strdup(binary->path);

	/* Containers, or an upgrade, have put several files at one path. */
	mapping = array_at(struct file_mapping, binary->mappings, 0);
	return g_strdup_printf("/proc/%d/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x",
			       mapping->pid, mapping->start, mapping->end);
}

void binaries_seal(struct binaries *binaries)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);

	binaries->searched = binaries->all->len;
	pointers_for_each(struct binary, binary, binaries->all) {
		count_up(counts, base_name(binary));
		if (base_name(binary) != binary->path)
			count_up(counts, binary->path);
	}
	pointers_for_each(struct binary, binary, binaries->all) {
		g_free(binary->label);
		binary->label = label_of(binary, counts);
	}
}

static int select_in_root(struct binaries *binaries, pid_t pid, const char *path,
			  GPtrArray *selected)
{
	const int fd = view_open_regular(pid, path);
	struct binary *binary;

	if (fd < 0)
		return fd;
	binary = binaries_add(binaries, path, pid, fd);
	if (!g_ptr_array_find(selected, binary, NULL))
		g_ptr_array_add(selected, binary);
	return 0;
}

static int select_by_path(struct binaries *binaries, const char *path, GPtrArray *selected)
{
	/* What a process has mapped comes before whatever has replaced it. */
	pointers_for_each(struct binary, binary, binaries->all)
		if (binary->mappings->len && !strcmp(binary->path, path))
			g_ptr_array_add(selected, binary);
	if (!selected->len && g_path_is_absolute(path))
		array_for_each(const pid_t, pid, binaries->pids)
			select_in_root(binaries, *pid, path, selected);
	return selected->len ? 0 : select_in_root(binaries, 0, path, selected);
}

/* "libc" is libc.so.6 rather than libcap.so.2. */
static unsigned int name_fit(const struct binary *binary, const char *name)
{
	const char *base = base_name(binary);

	if (!g_str_has_prefix(base, name))
		return 0;
	base += strlen(name);
	if (!*base)
		return 4;
	if (*base == '.')
		return 3;
	return *base == '-' ? 2 : 1;
}

static void select_by_name(struct binaries *binaries, const char *name, GPtrArray *selected)
{
	unsigned int best = 1;

	pointers_for_each(struct binary, binary, binaries->all)
		best = MAX(best, name_fit(binary, name));
	/* A file of just that name in the working directory is better than a prefix. */
	if (best == 1 && !select_in_root(binaries, 0, name, selected))
		return;
	pointers_for_each(struct binary, binary, binaries->all)
		if (name_fit(binary, name) == best)
			g_ptr_array_add(selected, binary);
}

static int refuse_name(const struct binaries *binaries, const char *name)
{
	struct nearest nearest = nearest_to(name);

	pointers_for_each(struct binary, binary, binaries->all) {
		g_autofree char *stem =
			g_strndup(base_name(binary), strcspn(base_name(binary), "."));

		nearest_offer(&nearest, stem, binary);
	}
	note("neither the program nor any of its libraries is named %s", name);
	for (unsigned int i = 0; i < nearest.count; i++)
		suggest("@%s", ((const struct binary *)nearest.best[i].item)->label);
	suggest("a path, for a library that is loaded later");
	nearest_release(&nearest);
	return -ENOENT;
}

static int select_all(struct binaries *binaries, const char *file, GPtrArray *selected)
{
	int err;

	if (!file) {
		for (unsigned int i = 0; i < binaries->searched; i++)
			g_ptr_array_add(selected, binaries->all->pdata[i]);
		return selected->len ? 0 : fail(-ENOENT, "the processes have mapped no code");
	}
	if (!strchr(file, '/')) {
		select_by_name(binaries, file, selected);
		return selected->len ? 0 : refuse_name(binaries, file);
	}
	err = select_by_path(binaries, file, selected);
	if (err)
		note("cannot open %s: %s", file,
		     err == -ENOEXEC ? "it is not a regular file" : g_strerror(-err));
	return err;
}

GPtrArray *binaries_select(struct binaries *binaries, const char *file,
			   void (*read_tables)(struct binary *binary))
{
	g_autoptr(GPtrArray) selected = g_ptr_array_new();
	g_autoptr(GPtrArray) loaded = g_ptr_array_new();
	const struct binary *first;

	if (select_all(binaries, file, selected))
		return NULL;
	pointers_for_each(struct binary, binary, selected) {
		if (binary_load(binary)) {
			read_tables(binary);
			g_ptr_array_add(loaded, binary);
		}
		if (binary->problem || loaded->len > BINARIES_KEPT_OPEN)
			binary_park(binary);
	}
	if (loaded->len)
		return g_steal_pointer(&loaded);

	first = selected->pdata[0];
	note("cannot probe %s: %s", first->path, first->problem);
	return NULL;
}

char *binaries_describe(const GPtrArray *selected)
{
	const struct binary *first = selected->pdata[0];

	if (selected->len == 1)
		return g_strdup(first->path);
	return g_strdup_printf("%s or %u other file%s", first->path, selected->len - 1,
			       selected->len == 2 ? "" : "s");
}

void binaries_note_unread(const struct binaries *binaries)
{
	unsigned int unread = 0;

	pointers_for_each(const struct binary, binary, binaries->all)
		if (binary->problem && unread++ < UNREAD_SHOWN)
			note("%s was not searched: %s", binary->path, binary->problem);
	if (unread > UNREAD_SHOWN)
		note("nor were %u more files", unread - UNREAD_SHOWN);
}
