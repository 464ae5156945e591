// SPDX-License-Identifier: MIT
/* As in device.c: no lock, and no cancellation point. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ring_connect.h"
#include "runtime_dir.h"

static const struct recorder none;
static const struct recorder *_Atomic found;
static _Atomic uint32_t last_generation;

static void *map(size_t size, int flags, int fd)
{
	void *at = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	return at == MAP_FAILED ? NULL : at;
}

static void recorder_free(struct recorder *recorder)
{
	if (recorder->status)
		munmap(recorder->status, sizeof(*recorder->status));
	if (recorder->process)
		munmap(recorder->process, sizeof(*recorder->process));
	munmap(recorder, sizeof(*recorder));
}

static bool recorder_init(struct recorder *recorder, const char *runtime_dir)
{
	const struct ring_status *status = perfmark_runtime_dir_map(runtime_dir, sizeof(*status));

	recorder->status = (struct ring_status *)status;
	if (!status || status->magic != RING_MAGIC)
		return false;

	recorder->clock = RING_COUNTER_SOURCE[0] && status->clock == RING_CLOCK_COUNTER ?
				  RING_CLOCK_COUNTER :
				  RING_CLOCK_MONOTONIC;
	recorder->chunks = status->chunks;
	recorder->pid_namespace = status->pid_namespace;
	recorder->process = map(sizeof(*recorder->process), MAP_PRIVATE | MAP_ANONYMOUS, -1);
	return recorder->chunks <= RING_MAX_CHUNKS && recorder->process &&
	       !madvise(recorder->process, sizeof(*recorder->process), MADV_WIPEONFORK) &&
	       perfmark_runtime_dir_address(runtime_dir, &recorder->address);
}

static struct recorder *recorder_new(void)
{
	/* NULL in a setuid program, whose markers its caller must not read. */
	const char *runtime_dir = secure_getenv(RING_ENVIRONMENT);
	struct recorder *recorder =
		runtime_dir ? map(sizeof(*recorder), MAP_PRIVATE | MAP_ANONYMOUS, -1) : NULL;

	if (!recorder || recorder_init(recorder, runtime_dir))
		return recorder;
	recorder_free(recorder);
	return NULL;
}

const struct recorder *perfmark_recorder_find(void)
{
	const struct recorder *winner = found;

	if (!winner) {
		const int saved_errno = errno;
		struct recorder *mine = recorder_new();

		if (atomic_compare_exchange_strong(&found, &winner, mine ? mine : &none))
			winner = found;
		else if (mine)
			recorder_free(mine);
		if (winner != &none)
			perfmark_recorder_join(winner);
		errno = saved_errno;
	}
	return winner == &none ? NULL : winner;
}

uint32_t perfmark_recorder_join(const struct recorder *recorder)
{
	struct recorder_process *process = recorder->process;
	uint32_t winner = __atomic_load_n(&process->generation, __ATOMIC_ACQUIRE), mine;
	struct stat st;
	bool foreign;

	if (winner)
		return winner;

	foreign = stat("/proc/self/ns/pid", &st) || st.st_ino != recorder->pid_namespace;
	__atomic_store_n(&process->foreign, foreign, __ATOMIC_RELAXED);
	__atomic_store_n(&process->pid, getpid(), __ATOMIC_RELAXED);
	mine = ++last_generation;
	return __atomic_compare_exchange_n(&process->generation, &winner, mine, false,
					   __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ?
		       mine :
		       winner;
}

/* A memfd counts as a file, and growing one past the limit raises SIGXFSZ. */
static uint32_t chunks_allowed(uint32_t chunks)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	getrlimit(RLIMIT_FSIZE, &limit);
	while (chunks && ring_size(chunks) > limit.rlim_cur)
		chunks /= 2;
	return chunks;
}

static int hello_send(const struct recorder *recorder, struct ring_hello *hello, int ring_fd)
{
	union {
		struct cmsghdr head;
		char bytes[CMSG_SPACE(sizeof(int))];
	} rights = { .bytes = {} };
	const struct msghdr message = {
		.msg_iov = &(struct iovec){ hello, sizeof(*hello) },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};
	const int fd = perfmark_runtime_dir_connect(&recorder->address);
	int err = 0;

	if (fd < 0)
		return fd;

	rights.head.cmsg_len = CMSG_LEN(sizeof(int));
	rights.head.cmsg_level = SOL_SOCKET;
	rights.head.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&rights.head), &ring_fd, sizeof(ring_fd));
	if (syscall(SYS_sendmsg, fd, &message, MSG_NOSIGNAL) < 0)
		err = -errno;
	syscall(SYS_close, fd);
	return err;
}

/* After mlockall(MCL_FUTURE), a plain mmap() would fill and lock the whole ring, or be refused. */
static void *map_unlocked(size_t size, int fd)
{
	void *page = map(1, MAP_SHARED, fd), *whole;

	if (!page)
		return NULL;
	munlock(page, 1);
	whole = mremap(page, 1, size, MREMAP_MAYMOVE);
	if (whole != MAP_FAILED)
		return whole;
	munmap(page, 1);
	return NULL;
}

static void trigger_mmap_record(int fd)
{
	void *at = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);

	if (at != MAP_FAILED)
		munmap(at, 1);
}

static int ring_share(const struct recorder *recorder, int fd, uint32_t chunks,
		      struct ring_control **control)
{
	struct ring_hello hello = {
		.version = RING_VERSION,
		.clock = recorder->clock,
		.chunks = chunks,
		/* The address of the random bytes. The bytes are the stack's canary. */
		.image = getauxval(AT_RANDOM),
		.realtime_lead = ring_realtime_lead(),
	};
	const size_t size = ring_size(chunks);
	struct ring_control *mapped;
	int err;

	if (ftruncate(fd, (off_t)size) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))
		return -errno;
	mapped = map_unlocked(size, fd);
	if (!mapped)
		return -errno;

	madvise(mapped, size, MADV_DONTDUMP);
	mapped->in_use[0] = 1;
	if (__atomic_load_n(&recorder->process->foreign, __ATOMIC_RELAXED)) {
		hello.flags = RING_HELLO_FOREIGN;
		trigger_mmap_record(fd);
	}

	err = hello_send(recorder, &hello, fd);
	if (err)
		munmap(mapped, size);
	else
		*control = mapped;
	return err;
}

int perfmark_recorder_attach(const struct recorder *recorder, struct ring_control **control,
			     uint32_t *chunks)
{
	int fd, err;

	*chunks = chunks_allowed(recorder->chunks);
	if (*chunks < RING_MIN_CHUNKS)
		return -EFBIG;

	fd = memfd_create(RING_MEMFD_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return -errno;
	err = ring_share(recorder, fd, *chunks, control);
	syscall(SYS_close, fd);

	/* The socket has outlived a recorder that was killed: tell all its programs to stop. */
	if (err == -ECONNREFUSED)
		__atomic_store_n(&recorder->status->recording, 0, __ATOMIC_RELAXED);
	return err;
}
