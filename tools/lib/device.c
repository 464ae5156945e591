// SPDX-License-Identifier: MIT
/*
 * The kernel transport: /dev/perfmark. It takes no lock, since any call may come from a signal
 * handler or follow a fork(). Racing threads each do the work, and the losers undo theirs.
 * open() and close() go through syscall(), because libc's are cancellation points.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cpu.h"
#include "device.h"

/* Clear of the numbers that programs expect from open(), yet inside the first descriptor table. */
#define PREFERRED_FD 48

/* We take at most one in this many of the descriptors that the program may have. */
#define FD_SHARE 16
#define MAX_HANDLES 256

static const uint32_t nobody;
static const uint32_t *_Atomic listeners;
static _Atomic dev_t device_number;

/*
 * Each is a descriptor plus 1, or 0, under a count of replacements, since a new descriptor may get
 * the old number. Where threads share their descriptors, every system call writes its file's
 * reference count. So each CPU has its own open file, and no cache line moves between CPUs.
 */
static _Atomic uint64_t handles[MAX_HANDLES];
static _Atomic unsigned int handle_limit = 1;

static int handle_fd(uint64_t value)
{
	return (int)((uint32_t)value - 1);
}

int perfmark_descriptor_move(int fd)
{
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, PREFERRED_FD);

	if (moved < 0 && fd > STDERR_FILENO)
		return fd;
	if (moved < 0)
		moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	syscall(SYS_close, fd);
	return moved < 0 ? -EMFILE : moved;
}

static int device_open(void)
{
	const int fd =
		(int)syscall(SYS_openat, AT_FDCWD, PERFMARK_DEVICE, O_RDWR | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? -errno : perfmark_descriptor_move(fd);
}

/* The stale descriptor is never closed: its number may belong to the program now. */
static void handle_replace(_Atomic uint64_t *handle, uint64_t stale, int fd)
{
	const uint64_t fresh = ((stale >> 32) + 1) << 32 | ((uint32_t)fd + 1);

	if (!atomic_compare_exchange_strong(handle, &stale, fresh))
		syscall(SYS_close, fd);
}

static const uint32_t *device_map(void)
{
	const struct perfmark_listeners *page = MAP_FAILED;
	const int fd = device_open();
	struct rlimit limit;
	struct stat st;

	if (fd < 0)
		return fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM ? NULL : &nobody;

	/* A redirection made as root while the module was out leaves a plain file at this path. */
	if (!fstat(fd, &st) && S_ISCHR(st.st_mode))
		page = mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		syscall(SYS_close, fd);
		return &nobody;
	}

	device_number = st.st_rdev;
	handle_replace(&handles[0], 0, fd);
	if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur >= FD_SHARE)
		handle_limit = (unsigned int)MIN(limit.rlim_cur / FD_SHARE, MAX_HANDLES);
	return &page->count;
}

/* Returns a word that is not 0 while the kernel has a listener, or NULL if it cannot tell yet. */
const uint32_t *perfmark_device_listeners(void)
{
	const uint32_t *winner = listeners;
	const uint32_t *mine;
	int saved_errno;

	if (winner)
		return winner;

	saved_errno = errno;
	mine = device_map();
	if (atomic_compare_exchange_strong(&listeners, &winner, mine))
		winner = mine;
	else if (mine && mine != &nobody)
		munmap((void *)mine, sizeof(struct perfmark_listeners));
	errno = saved_errno;
	return winner;
}

static bool is_device(int fd)
{
	struct stat st;

	return !fstat(fd, &st) && S_ISCHR(st.st_mode) && st.st_rdev == device_number;
}

/* No other driver has our ioctl number, so a descriptor that was closed or reused just fails. */
static __attribute__((cold)) int device_send(_Atomic uint64_t *handle,
					     const struct perfmark_marker *marker)
{
	const uint64_t tried = *handle;
	int fd = handle_fd(tried), err;

	if (!ioctl(fd, PERFMARK_IOC_MARK, marker))
		return 0;
	err = -errno;
	if (err != -EBADF && is_device(fd))
		return err;

	fd = device_open();
	if (fd < 0)
		return fd;

	/* It is kept only if it works, or each marker would leave one more behind. */
	err = ioctl(fd, PERFMARK_IOC_MARK, marker) ? -errno : 0;
	if (err)
		syscall(SYS_close, fd);
	else
		handle_replace(handle, tried, fd);
	return err;
}

static __attribute__((cold)) int device_recover(unsigned int index,
						const struct perfmark_marker *marker)
{
	int err = device_send(&handles[index], marker);

	/* After a chroot, say, the descriptor from the set-up is the only one to be had. */
	if (err && index && handle_fd(handles[index]) < 0) {
		handle_limit = 1;
		err = device_send(&handles[0], marker);
	}
	return err;
}

/* A failed ioctl emits nothing, so it is safe to make again. */
int perfmark_device_emit(const struct perfmark_marker *marker)
{
	const unsigned int index = __libc_single_threaded ? 0 : current_cpu() % handle_limit;
	const int saved_errno = errno;
	int err;

	if (!unlikely(ioctl(handle_fd(handles[index]), PERFMARK_IOC_MARK, marker)))
		return 0;

	err = device_recover(index, marker);
	errno = saved_errno;
	return err;
}
