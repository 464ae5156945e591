// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "host/procfs.h"
#include "host/view.h"
#include "proto/arena.h"
#include "record/shm/arena_file.h"

#define PATH_PATTERN "^" ARENA_DIRECTORY "/" ARENA_NAME "-[0-9a-f]{16}/[0-9a-f]{32}$"

/* The fourth of a status's user and group ids is the one for files. */
#define FILE_ID 3

/* An arena takes at most this fraction of the room that is left, at each step. */
#define ROOM_SHARE 4

static const char *relative_path(const struct control_offer *offer)
{
	return offer->path + sizeof(ARENA_DIRECTORY);
}

/* Any other file system could make markrec wait for a server, or is not for everyone's files. */
static int parent_open(const struct remote *remote)
{
	const int fd = view_open(remote->tid, ARENA_DIRECTORY, O_PATH | O_DIRECTORY);
	struct statfs system;
	struct stat st;

	if (fd < 0 || (!fstatfs(fd, &system) && system.f_type == TMPFS_MAGIC && !fstat(fd, &st) &&
		       (st.st_mode & 0003) == 0003))
		return fd;
	close(fd);
	return -ENOTSUP;
}

/* The process's user can change the directory at any moment. */
static int open_beneath(int parent, const char *path, int flags, mode_t mode)
{
	const struct open_how how = {
		.flags = (uint64_t)flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
		.mode = mode,
		.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV,
	};
	const int fd = (int)syscall(SYS_openat2, parent, path, &how, sizeof(how));

	return fd < 0 ? -errno : fd;
}

static void path_remove(int parent, const struct control_offer *offer)
{
	g_autofree char *directory = g_path_get_dirname(relative_path(offer));
	const int fd = open_beneath(parent, directory, O_RDONLY | O_DIRECTORY, 0);

	if (fd < 0)
		return;
	unlinkat(fd, strrchr(offer->path, '/') + 1, 0);
	close(fd);
	unlinkat(parent, directory, AT_REMOVEDIR);
}

static int path_create(int parent, const struct control_offer *offer)
{
	g_autofree char *directory = g_path_get_dirname(relative_path(offer));
	struct stat st;
	int holder, fd;

	if (mkdirat(parent, directory, 0700))
		return -errno;
	holder = open_beneath(parent, directory, O_RDONLY | O_DIRECTORY, 0);
	if (holder < 0)
		return holder;

	/* Without the sticky bit, anybody could have put a directory of their own in its place. */
	if (fstat(holder, &st) || st.st_uid != (uid_t)setfsuid((uid_t)-1) || fchmod(holder, 0711))
		fd = -EPERM;
	else
		fd = open_beneath(holder, strrchr(offer->path, '/') + 1, O_RDWR | O_CREAT | O_EXCL,
				  0600);
	close(holder);
	if (fd >= 0 && (fchmod(fd, 0666) || flock(fd, LOCK_SH | LOCK_NB))) {
		close(fd);
		fd = -EPERM;
	}
	if (fd < 0)
		path_remove(parent, offer);
	return fd;
}

/*
 * As the process's user, so that root creates nothing that the user could not have. A user
 * namespace's file system would not take root's files in any case.
 */
static int path_create_as(pid_t tid, int parent, const struct control_offer *offer)
{
	const int64_t user = procfs_status_number(tid, "Uid", FILE_ID);
	const int64_t group = procfs_status_number(tid, "Gid", FILE_ID);
	int fd;

	if (user < 0 || group < 0)
		return -ESRCH;
	setfsgid((gid_t)group);
	setfsuid((uid_t)user);
	fd = path_create(parent, offer);
	setfsuid(geteuid());
	setfsgid(getegid());
	return fd;
}

int arena_file_create(struct arena_file *file, const struct remote *remote)
{
	uint64_t random[4];

	*file = (struct arena_file){};
	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return -errno;
	file->offer.key = random[0];
	snprintf(file->offer.path, sizeof(file->offer.path),
		 ARENA_DIRECTORY "/" ARENA_NAME "-%016" PRIx64 "/%016" PRIx64 "%016" PRIx64,
		 random[1], random[2], random[3]);

	file->parent = parent_open(remote);
	if (file->parent < 0)
		return file->parent;
	file->fd = path_create_as(remote->tid, file->parent, &file->offer);
	if (file->fd < 0)
		close(file->parent);
	return MIN(file->fd, 0);
}

void arena_file_remove(struct arena_file *file)
{
	path_remove(file->parent, &file->offer);
	close(file->fd);
	close(file->parent);
}

/* A tmpfs without a limit has no blocks at all. */
uint64_t arena_file_room(const struct arena_file *file)
{
	struct statfs system;

	if (fstatfs(file->fd, &system))
		return 0;
	return system.f_blocks ? system.f_bavail * (uint64_t)system.f_bsize / ROOM_SHARE :
				 UINT64_MAX;
}

static bool is_owned_by(int fd, pid_t tid)
{
	struct stat st;

	return !fstat(fd, &st) && st.st_uid == procfs_status_number(tid, "Uid", FILE_ID);
}

bool arena_file_check_earlier(const struct remote *remote, const struct control_offer *offer)
{
	bool is_locked;
	int parent, fd;

	if (!memchr(offer->path, 0, sizeof(offer->path)) ||
	    !g_regex_match_simple(PATH_PATTERN, offer->path, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY,
				  0))
		return false;
	parent = parent_open(remote);
	if (parent < 0)
		return false;

	fd = open_beneath(parent, relative_path(offer), O_RDONLY, 0);
	is_locked = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB);
	if (fd >= 0 && !is_locked && is_owned_by(fd, remote->tid))
		path_remove(parent, offer);
	if (fd >= 0)
		close(fd);
	close(parent);
	return is_locked;
}
