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

int perfmark_runtime_dir_open(const char *runtime_dir, const char *file, int access)
{
	struct sockaddr_un path;

	if (!path_join(&path, runtime_dir, file))
		return -1;
	return (int)syscall(SYS_openat, AT_FDCWD, path.sun_path,
			    access | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
}

/* The file must belong to this user: another could truncate the mapping, or read the markers. */
void *perfmark_runtime_dir_map(const char *runtime_dir, size_t size)
{
	const int fd = perfmark_runtime_dir_open(runtime_dir, RING_STATUS_FILE, O_RDWR);
	void *status = MAP_FAILED;
	struct stat st;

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

/* Another user's directory can pass for the owner's, through symbolic links. */
static int check_peer(int connection, uid_t owner)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return -errno;
	return peer.uid == owner ? 0 : -EACCES;
}

int perfmark_runtime_dir_send(const struct sockaddr_un *address, uid_t owner, void *hello, int fd)
{
	union {
		struct cmsghdr head;
		char bytes[CMSG_SPACE(sizeof(int))];
	} rights = { .bytes = {} };
	const struct msghdr message = {
		.msg_iov = &(struct iovec){ hello, sizeof(struct ring_hello) },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};
	const int connection = perfmark_runtime_dir_connect(address);
	int err;

	if (connection < 0)
		return connection;

	rights.head.cmsg_len = CMSG_LEN(sizeof(int));
	rights.head.cmsg_level = SOL_SOCKET;
	rights.head.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&rights.head), &fd, sizeof(fd));
	err = check_peer(connection, owner);
	if (!err && syscall(SYS_sendmsg, connection, &message, MSG_NOSIGNAL) < 0)
		err = -errno;
	syscall(SYS_close, connection);
	return err;
}

int perfmark_memory_share(int fd, size_t size, void **memory)
{
	void *page;
	int err;

	if (ftruncate(fd, (off_t)size) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))
		return -errno;

	/* After mlockall(MCL_FUTURE), a plain mmap() would fill and lock it all, or be refused. */
	page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return -errno;
	munlock(page, 1);
	*memory = mremap(page, 1, size, MREMAP_MAYMOVE);
	if (*memory != MAP_FAILED) {
		madvise(*memory, size, MADV_DONTDUMP);
		return 0;
	}
	err = -errno;
	munmap(page, 1);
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
