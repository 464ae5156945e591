// SPDX-License-Identifier: GPL-2.0
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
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
