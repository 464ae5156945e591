// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "symbols/elf.h"
#include "symbols/identity.h"

/* btrfs and overlayfs give stat() anonymous devices, and overlayfs sets an inode's high bits. */
static bool is_same_inode(const struct stat *st, const struct file_identity *identity)
{
	return (uint32_t)st->st_ino == (uint32_t)identity->inode &&
	       (!identity->device || !major(st->st_dev) || st->st_dev == identity->device);
}

/* An inode's number is soon reused, and a copy can keep its mtime. Nothing sets a ctime back. */
static bool has_changed_since(const struct stat *st, uint64_t time)
{
	return (uint64_t)st->st_ctim.tv_sec * NSEC_PER_SEC + (uint64_t)st->st_ctim.tv_nsec > time;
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
	if (fstat(fd, &st) || (identity->inode && !is_same_inode(&st, identity)))
		return "it was recorded without a build id, and another file is at that path";
	if (identity->mapped_at && has_changed_since(&st, identity->mapped_at))
		return "it was recorded without a build id, and has changed since";
	return NULL;
}
