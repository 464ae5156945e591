// SPDX-License-Identifier: MIT
/*
 * The kernel transport: /dev/perfmark. This code takes no lock, since any call may come from a signal
 * handler or follow a fork(). Racing threads each do the set-up, and the losers undo it.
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

/* The library takes at most 1/FD_SHARE of the program's RLIMIT_NOFILE. */
#define FD_SHARE 16
#define MAX_FD_SLOTS 256

static const uint32_t no_listeners[2] __attribute__((aligned(8))) = { 0, 1 };
static const uint32_t *_Atomic listeners;
static _Atomic dev_t device_number;

/*
 * A slot's low half is a descriptor plus 1, or 0. Its high half counts replacements, since a new
 * descriptor may get the old number. In a threaded process every system call writes its file's
 * reference count. So each CPU has its own open file, and no cache line moves between CPUs.
 */
static _Atomic uint64_t fd_slots[MAX_FD_SLOTS];
static _Atomic unsigned int slot_limit = 1;

static int slot_fd(uint64_t value)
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
static void slot_replace(_Atomic uint64_t *slot, uint64_t stale, int fd)
{
	const uint64_t fresh = ((stale >> 32) + 1) << 32 | ((uint32_t)fd + 1);

	if (!atomic_compare_exchange_strong(slot, &stale, fresh))
		syscall(SYS_close, fd);
}

/* Maps the module's page, and after it a page that starts with 1, at an address one bit apart. */
static const struct perfmark_listeners *pages_map(int fd)
{
	const size_t size = (size_t)getpagesize();
	char *three =
		mmap(NULL, 3 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *pair = three + ((uintptr_t)three & size);

	if (three == MAP_FAILED)
		return MAP_FAILED;
	if (mmap(pair, size, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
		munmap(three, 3 * size);
		return MAP_FAILED;
	}
	munmap(pair == three ? three + 2 * size : three, size);
	*(uint32_t *)(pair + size) = 1;
	return (const struct perfmark_listeners *)pair;
}

static const uint32_t *device_map(void)
{
	const struct perfmark_listeners *page = MAP_FAILED;
	const int fd = device_open();
	struct rlimit limit;
	struct stat st;

	if (fd < 0)
		return fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM ? NULL : no_listeners;

	/* A redirection made as root while the module was out leaves a plain file at this path. */
	if (!fstat(fd, &st) && S_ISCHR(st.st_mode))
		page = pages_map(fd);
	if (page == MAP_FAILED) {
		syscall(SYS_close, fd);
		return no_listeners;
	}

	device_number = st.st_rdev;
	slot_replace(&fd_slots[0], 0, fd);
	if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur >= FD_SHARE)
		slot_limit = (unsigned int)MIN(limit.rlim_cur / FD_SHARE, MAX_FD_SLOTS);
	return &page->count;
}

/* Returns a word that is not 0 while the kernel has a listener, or NULL if that is not known yet. */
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
	else if (mine && mine != no_listeners)
		munmap((void *)mine, 2 * (size_t)getpagesize());
	errno = saved_errno;
	return winner;
}

bool perfmark_device_is_present(const uint32_t *word)
{
	return word && word != no_listeners;
}

const uint32_t *perfmark_device_always(const uint32_t *word)
{
	return word +
	       (perfmark_device_is_present(word) ? (size_t)getpagesize() / sizeof(*word) : 1);
}

static bool is_device(int fd)
{
	struct stat st;

	return !fstat(fd, &st) && S_ISCHR(st.st_mode) && st.st_rdev == device_number;
}

/* No other driver has this ioctl number, so a descriptor that was closed or reused just fails. */
static __attribute__((cold)) int device_send(_Atomic uint64_t *slot,
					     const struct perfmark_marker *marker)
{
	const uint64_t tried = *slot;
	int fd = slot_fd(tried), err;

	if (!ioctl(fd, PERFMARK_IOC_MARK, marker))
		return 0;
	err = -errno;
	if (err != -EBADF && is_device(fd))
		return err;

	fd = device_open();
	if (fd < 0)
		return fd;

	/* The new descriptor is kept only if it works; otherwise each marker would leak one. */
	err = ioctl(fd, PERFMARK_IOC_MARK, marker) ? -errno : 0;
	if (err)
		syscall(SYS_close, fd);
	else
		slot_replace(slot, tried, fd);
	return err;
}

static __attribute__((cold)) int device_recover(unsigned int index,
						const struct perfmark_marker *marker)
{
	int err = device_send(&fd_slots[index], marker);

	/* After a chroot, say, only the descriptor that was opened at set-up is available. */
	if (err && index && slot_fd(fd_slots[index]) < 0) {
		slot_limit = 1;
		err = device_send(&fd_slots[0], marker);
	}
	return err;
}

/* A failed ioctl emits nothing, so it is safe to retry. */
int perfmark_device_emit(const struct perfmark_marker *marker)
{
	const unsigned int index = __libc_single_threaded ? 0 : current_cpu() % slot_limit;
	const int saved_errno = errno;
	int err;

	if (!unlikely(ioctl(slot_fd(fd_slots[index]), PERFMARK_IOC_MARK, marker)))
		return 0;

	err = device_recover(index, marker);
	errno = saved_errno;
	return err;
}
