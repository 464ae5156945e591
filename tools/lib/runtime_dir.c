// SPDX-License-Identifier: MIT
/* As in device.c: no lock, and no cancellation point. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/ring.h"
#include "runtime_dir.h"

static bool path_join(struct sockaddr_un *address, const char *runtime_dir, const char *file)
{
	const size_t runtime_dir_len = strlen(runtime_dir), file_size = strlen(file) + 1;

	if (runtime_dir_len + file_size > sizeof(address->sun_path))
		return false;
	address->sun_family = AF_UNIX;
	memcpy(mempcpy(address->sun_path, runtime_dir, runtime_dir_len), file, file_size);
	return true;
}

/* The file must belong to this user: another could truncate the mapping, or read the markers. */
void *perfmark_runtime_dir_map(const char *runtime_dir, size_t size)
{
	void *status = MAP_FAILED;
	struct sockaddr_un path;
	struct stat st;
	int fd;

	if (!path_join(&path, runtime_dir, RING_STATUS_FILE))
		return NULL;
	fd = (int)syscall(SYS_openat, AT_FDCWD, path.sun_path,
			  O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return NULL;

	if (!fstat(fd, &st) && S_ISREG(st.st_mode) && st.st_uid == geteuid() &&
	    st.st_size >= (off_t)size)
		status = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	syscall(SYS_close, fd);
	return status == MAP_FAILED ? NULL : status;
}

bool perfmark_runtime_dir_address(const char *runtime_dir, struct sockaddr_un *address)
{
	return path_join(address, runtime_dir, RING_SOCKET_FILE);
}

int perfmark_runtime_dir_connect(const struct sockaddr_un *address)
{
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int err;

	if (fd < 0)
		return -errno;
	if (!syscall(SYS_connect, fd, address, sizeof(*address)))
		return fd;

	err = -errno;
	syscall(SYS_close, fd);
	return err;
}

void perfmark_signals_block(sigset_t *before)
{
	sigset_t blocked;

	/* Blocking these two would make them fatal. */
	sigfillset(&blocked);
	sigdelset(&blocked, SIGSYS);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_BLOCK, &blocked, before);
}
