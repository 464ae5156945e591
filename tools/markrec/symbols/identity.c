// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/view.h"
#include "symbols/elf.h"
#include "symbols/identity.h"

/* Some file systems keep their times in whole seconds. */
#define MTIME_SLACK_NS (2 * NSEC_PER_SEC)

/* These two give stat() another device than an mmap record has. */
static bool has_own_devices(int fd)
{
	struct statfs fs;

	return !fstatfs(fd, &fs) &&
	       (fs.f_type == BTRFS_SUPER_MAGIC || fs.f_type == OVERLAYFS_SUPER_MAGIC);
}

/* overlayfs sets an inode's high bits. */
static bool is_same_inode(int fd, const struct stat *st, const struct file_identity *identity)
{
	return (uint32_t)st->st_ino == (uint32_t)identity->inode &&
	       (!identity->device || st->st_dev == identity->device || has_own_devices(fd));
}

static uint64_t ns_of(struct timespec time)
{
	return (uint64_t)time.tv_sec * NSEC_PER_SEC + (uint64_t)time.tv_nsec;
}

const char *file_mismatch(int fd, const struct file_identity *identity)
{
	struct stat st;

	if (identity->build_id.size) {
		const struct build_id now = elf_build_id(fd);

		return build_id_equal(&identity->build_id, &now) ?
			       NULL :
			       "it has changed since the recording (its build id differs)";
	}
	if (!identity->inode && identity->is_remote)
		return "it was recorded on another machine, without a build id";
	if (fstat(fd, &st) || (identity->inode && !is_same_inode(fd, &st, identity)))
		return "it was recorded without a build id, and another file is at that path";
	/* An inode's number is soon reused, and a copy can keep its mtime. Nothing sets a ctime back. */
	if (identity->mapped_at && ns_of(st.st_ctim) > identity->mapped_at)
		return "it was recorded without a build id, and has changed since";
	if (ns_of(st.st_mtim) + MTIME_SLACK_NS < identity->written_since)
		return "it is older than the code, so it is from an earlier process";
	return NULL;
}

static int keep_if_same(int fd, const struct file_mapping *mapping)
{
	if (fd < 0 || !file_mismatch(fd, &mapping->identity))
		return fd;
	close(fd);
	return -ESTALE;
}

/* By now the process may have gone, or mapped something else there, so every find is checked. */
int file_open_mapped(const struct file_mapping *mapping, const char *path)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
						mapping->pid, mapping->start, mapping->end);
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", mapping->pid);
	int fd = keep_if_same(regular_file_open(link), mapping);

	/* map_files takes privilege. In maps, a chrooted process's paths start at our root. */
	if (fd < 0)
		fd = keep_if_same(view_open_regular(mapping->pid, path), mapping);
	if (fd < 0)
		fd = keep_if_same(regular_file_open(program), mapping);
	return fd < 0 ? keep_if_same(regular_file_open(path), mapping) : fd;
}

char *file_mapping_parse(char *line, struct file_mapping *mapping, char access[5], uint64_t *offset)
{
	unsigned int high, low;
	int path = 0;

	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &mapping->start, &mapping->end, access, offset, &high, &low,
		   &mapping->identity.inode, &path) != 7)
		return NULL;
	mapping->identity.device = makedev(high, low);
	return mapping->identity.inode && line[path] == '/' ? line + path : NULL;
}
