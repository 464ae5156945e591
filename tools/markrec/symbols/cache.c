// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "symbols/cache.h"
#include "symbols/identity.h"

#define OTHER_USERS "[other-users]"
#define COPY_STEP (256 << 10)

/* The cache holds kernel addresses, and copies of files that other users may not read. */
#define DIRECTORY_MODE 0700

/* One file may take this part of the free space, since the recording may be on the same disk. */
#define FREE_SPACE_PARTS 4

static bool is_trusted_owner(uid_t uid)
{
	return !uid || uid == geteuid();
}

/* Under sudo, HOME may still be the caller's. A directory that is yet to be made is its parent's. */
static bool is_ours(const char *directory)
{
	g_autofree char *parent = g_path_get_dirname(directory);
	struct stat st;

	if (!stat(directory, &st))
		return S_ISDIR(st.st_mode) && st.st_uid == geteuid() && !(st.st_mode & 0002);
	return errno == ENOENT && !stat(parent, &st) && is_trusted_owner(st.st_uid) &&
	       !access(parent, W_OK);
}

char *cache_directory(void)
{
	const char *chosen = g_getenv("PERF_BUILDID_DIR"), *home = g_getenv("HOME");
	g_autofree char *directory = NULL;

	if (chosen && *chosen)
		directory = g_canonicalize_filename(chosen, NULL);
	else if (home && *home)
		directory = g_build_filename(home, ".debug", NULL);
	return directory && is_ours(directory) ? g_steal_pointer(&directory) : NULL;
}

static char *build_id_text(const struct build_id *id)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < id->size; i++)
		g_string_append_printf(text, "%02x", id->bytes[i]);
	return g_string_free(text, FALSE);
}

char *build_id_path(const char *directory, const struct build_id *id)
{
	g_autofree char *text = build_id_text(id);

	return id->size < 2 ? NULL :
			      g_strdup_printf("%s/.build-id/%.2s/%s", directory, text, text + 2);
}

/* A memfd's name is any text, and may have ".." in it. */
static char *entry_name(const struct cache_key *key)
{
	return g_canonicalize_filename(key->name, "/");
}

/* The entry's directory, below the prefix. */
static char *entry_path(const char *prefix, const struct cache_key *key, bool is_trusted)
{
	g_autofree char *name = entry_name(key), *id = build_id_text(key->id);

	return g_build_filename(prefix, is_trusted ? "" : OTHER_USERS, name, id, NULL);
}

static char *find_file(const struct cache_key *key, bool is_trusted)
{
	g_autofree char *directory = cache_directory();
	g_autofree char *entry = NULL, *path = NULL;

	if (!directory)
		return NULL;
	entry = is_trusted ? build_id_path(directory, key->id) : entry_path(directory, key, false);
	path = entry ? g_build_filename(entry, key->file, NULL) : NULL;
	return path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

char *cache_find_trusted(const struct cache_key *key)
{
	return find_file(key, true);
}

char *cache_find(const struct cache_key *key)
{
	return find_file(key, true) ?: find_file(key, false);
}

/* A container's root chooses its paths, and could name one of the cache's own directories. */
static bool is_trusted_file(const struct cache_key *key, int fd)
{
	g_autofree char *name = entry_name(key);
	const bool is_reserved =
		g_str_has_prefix(name, "/.build-id") || g_str_has_prefix(name, "/[");
	struct stat st;

	return !fstat(fd, &st) && is_trusted_owner(st.st_uid) &&
	       !(*key->name == '/' && is_reserved);
}

bool cache_has(const struct cache_key *key, int fd)
{
	g_autofree char *path = is_trusted_file(key, fd) ? find_file(key, true) : cache_find(key);

	return path;
}

static int check_room(int from, int to)
{
	struct statvfs disk;
	struct stat st;

	if (fstat(from, &st) || fstatvfs(to, &disk))
		return -errno;
	/* Some file systems give no sizes. */
	if (disk.f_blocks &&
	    (uint64_t)st.st_size > disk.f_bavail / FREE_SPACE_PARTS * disk.f_frsize)
		return -ENOSPC;
	return 0;
}

/* A file in /proc has no size. Any other is copied up to the size that was checked, and no further. */
static int copy_bytes(int from, int to)
{
	g_autofree char *buffer = g_malloc(COPY_STEP);
	ssize_t count, written;
	struct stat st;

	if (fstat(from, &st))
		return -errno;
	for (off_t at = 0; !st.st_size || at < st.st_size; at += written) {
		count = pread(from, buffer, COPY_STEP, at);
		written = count > 0 ? write(to, buffer, (size_t)count) : count;
		if (written <= 0)
			return written ? -errno : 0;
	}
	return 0;
}

/* The file gets its name only when it is whole. Another recorder may be first, which is no error. */
static int write_file(const char *entry, const struct cache_key *key, int fd)
{
	g_autofree char *path = g_build_filename(entry, key->file, NULL);
	g_autofree char *partial = g_strconcat(path, ".XXXXXX", NULL);
	const struct file_identity identity = { .build_id = *key->id };
	const int copy = g_mkstemp_full(partial, O_RDWR | O_CLOEXEC, 0600);
	int err;

	if (copy < 0)
		return -errno;
	err = check_room(fd, copy) ?: copy_bytes(fd, copy);
	if (!err && !strcmp(key->file, CACHE_ELF) && file_mismatch(copy, &identity))
		err = -ESTALE;
	if (close(copy) && !err)
		err = -errno;
	if (!err && link(partial, path) && errno != EEXIST)
		err = -errno;
	unlink(partial);
	return err;
}

static int link_entry(const char *alias, const struct cache_key *key)
{
	g_autofree char *parent = g_path_get_dirname(alias);
	g_autofree char *target = entry_path("../..", key, true);

	/* A link is left dangling when its entry is removed by hand. */
	if (!g_file_test(alias, G_FILE_TEST_EXISTS))
		unlink(alias);
	if (g_mkdir_with_parents(parent, DIRECTORY_MODE) ||
	    (symlink(target, alias) && errno != EEXIST))
		return -errno;
	return 0;
}

int cache_add(const struct cache_key *key, int fd)
{
	const bool is_trusted = is_trusted_file(key, fd);
	g_autofree char *directory = cache_directory();
	g_autofree char *entry = NULL, *alias = NULL;
	int err;

	if (!directory)
		return -ENOENT;
	alias = is_trusted ? build_id_path(directory, key->id) : NULL;
	if (alias && g_file_test(alias, G_FILE_TEST_IS_DIR))
		return write_file(alias, key, fd);

	entry = entry_path(directory, key, is_trusted);
	if (g_mkdir_with_parents(entry, DIRECTORY_MODE))
		return -errno;
	err = write_file(entry, key, fd);
	return err || !alias ? err : link_entry(alias, key);
}
