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
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device.h"

/* Clear of the numbers that programs expect from open(), yet inside the first descriptor table. */
#define PREFERRED_FD 60

/* Only a program that keeps closing the descriptor under us uses these up. */
#define MAX_ATTEMPTS 8

static const uint32_t nobody;
static const uint32_t *_Atomic listeners;
static _Atomic dev_t device_number;

/* The descriptor, under a count of replacements: a new descriptor may get the old number. */
static _Atomic uint64_t handle = UINT32_MAX;

static int handle_fd(uint64_t value)
{
	return (int)(uint32_t)value;
}

static int device_open(void)
{
	int fd = (int)syscall(SYS_openat, AT_FDCWD, PERFMARK_DEVICE, O_RDWR | O_CLOEXEC | O_NOCTTY);
	int moved;

	if (fd < 0)
		return -errno;

	moved = fcntl(fd, F_DUPFD_CLOEXEC, PREFERRED_FD);
	if (moved < 0 && fd > STDERR_FILENO)
		return fd;
	if (moved < 0)
		moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	syscall(SYS_close, fd);
	return moved < 0 ? -EMFILE : moved;
}

/* The stale descriptor is never closed: its number may belong to the program now. */
static void handle_replace(uint64_t stale, int fd)
{
	const uint64_t fresh = ((stale >> 32) + 1) << 32 | (uint32_t)fd;

	if (!atomic_compare_exchange_strong(&handle, &stale, fresh))
		syscall(SYS_close, fd);
}

static const uint32_t *device_map(void)
{
	const struct perfmark_listeners *page = MAP_FAILED;
	const int fd = device_open();
	struct stat st;

	if (fd < 0)
		return &nobody;

	/* A redirection made as root while the module was out leaves a plain file at this path. */
	if (!fstat(fd, &st) && S_ISCHR(st.st_mode))
		page = mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		syscall(SYS_close, fd);
		return &nobody;
	}

	device_number = st.st_rdev;
	handle_replace(UINT32_MAX, fd);
	return &page->count;
}

/* Returns a word that is not 0 while the kernel has a listener. The first call sets it up. */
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
	else if (mine != &nobody)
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
static int device_send(const struct perfmark_marker *marker)
{
	int err = 0;

	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		const uint64_t tried = handle;
		int fd = handle_fd(tried);

		if (!ioctl(fd, PERFMARK_IOC_MARK, marker))
			return 0;

		err = -errno;
		if (err != -EBADF && err != -ENOTTY && is_device(fd) && tried == handle)
			break;

		fd = device_open();
		if (fd < 0)
			return fd;
		handle_replace(tried, fd);
	}
	return err;
}

int perfmark_device_emit(const struct perfmark_marker *marker)
{
	const int saved_errno = errno;
	const int err = device_send(marker);

	errno = saved_errno;
	return err;
}
