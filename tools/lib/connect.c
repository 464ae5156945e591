// SPDX-License-Identifier: MIT
/* As in device.c: no lock, and no cancellation point. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arena.h"
#include "connect.h"
#include "process.h"
#include "runtime_dir.h"

#define DIRECTORY_NAME_LEN (sizeof(ARENA_DIRECTORY_PREFIX "XXXXXX") - 1)

/* Bounds what a crowded ARENA_DIRECTORY adds to a program's start. */
#define MAX_LISTINGS 64

#define OVERFLOW_UID 65534
#define INITIAL_USER_NAMESPACE 0xeffffffdU /* the kernel's PROC_USER_INIT_INO */

static void connection_close(const struct connection *connection)
{
	munmap((void *)connection->status, sizeof(*connection->status));
}

/* Only root and this user are trusted, since either could read the markers in any case. */
static bool connection_open(struct connection *connection, const char *runtime_dir)
{
	const int fd = perfmark_runtime_dir_open(runtime_dir, ARENA_STATUS_FILE, O_RDONLY);
	const struct arena_status *status = MAP_FAILED;
	struct stat st;

	if (fd < 0)
		return false;
	if (!fstat(fd, &st) && S_ISREG(st.st_mode) && st.st_size >= (off_t)sizeof(*status) &&
	    !(st.st_mode & 0022) && (!st.st_uid || st.st_uid == geteuid()))
		status = mmap(NULL, sizeof(*status), PROT_READ, MAP_SHARED, fd, 0);
	syscall(SYS_close, fd);
	if (status == MAP_FAILED)
		return false;

	*connection = (struct connection){ .status = status, .owner = st.st_uid };
	if (status->terms.magic == ARENA_MAGIC &&
	    arena_pulse_beats(pulse_read(&status->terms.pulse)) &&
	    perfmark_runtime_dir_address(runtime_dir, &connection->address))
		return true;
	connection_close(connection);
	return false;
}

/* The nearest recorder wins. Returns INT_MAX if this one does not watch the process. */
static int distance_to(const struct arena_status *status)
{
	int distance = -1;

	if (status->terms.flags & ARENA_EVERYONE)
		return INT_MAX - 1;
	if (status->root_count && perfmark_process_is_in_namespace(status->pid_namespace))
		distance = perfmark_process_distance(status->roots,
						     MIN(status->root_count, ARENA_MAX_ROOTS));
	return distance < 0 ? INT_MAX : distance;
}

/* In a user namespace, the files of every user who is not mapped there seem to be nobody's. */
static bool may_be_a_strangers(const struct connection *connection)
{
	struct stat st;

	return connection->owner == OVERFLOW_UID &&
	       (stat("/proc/self/ns/user", &st) || st.st_ino != INITIAL_USER_NAMESPACE);
}

static void consider(const char *name, struct connection *best, int *best_distance)
{
	char path[sizeof(ARENA_DIRECTORY "/") + DIRECTORY_NAME_LEN];
	struct connection other;
	int distance;

	if (strlen(name) != DIRECTORY_NAME_LEN ||
	    strncmp(name, ARENA_DIRECTORY_PREFIX, strlen(ARENA_DIRECTORY_PREFIX)) != 0)
		return;
	memcpy(stpcpy(path, ARENA_DIRECTORY "/"), name, DIRECTORY_NAME_LEN + 1);
	if (!connection_open(&other, path))
		return;

	distance = may_be_a_strangers(&other) ? INT_MAX : distance_to(other.status);
	if (distance >= *best_distance) {
		connection_close(&other);
		return;
	}
	if (*best_distance != INT_MAX)
		connection_close(best);
	*best = other;
	*best_distance = distance;
}

static bool connection_search(struct connection *connection)
{
	const int fd = (int)syscall(SYS_openat, AT_FDCWD, ARENA_DIRECTORY,
				    O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct dirent64 entries[4];
	int distance = INT_MAX;

	if (fd < 0)
		return false;
	for (int listing = 0; listing < MAX_LISTINGS; listing++) {
		const ssize_t size = getdents64(fd, entries, sizeof(entries));

		if (size <= 0)
			break;
		for (const char *at = (char *)entries; at < (char *)entries + size;) {
			const struct dirent64 *entry = (const struct dirent64 *)at;

			consider(entry->d_name, connection, &distance);
			at += entry->d_reclen;
		}
	}
	syscall(SYS_close, fd);
	return distance != INT_MAX;
}

bool perfmark_connection_find(struct connection *connection)
{
	const char *runtime_dir = getenv(RING_ENVIRONMENT);

	/* The caller of a setuid program must not read its markers. */
	if (getauxval(AT_SECURE))
		return false;
	return runtime_dir ? connection_open(connection, runtime_dir) :
			     connection_search(connection);
}

static uint64_t limit_of(int resource)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

/* mlockall(MCL_CURRENT) fails if the whole address space is larger than the limit, except for root. */
static uint64_t lockable_size(void)
{
	const uint64_t limit = limit_of(RLIMIT_MEMLOCK);
	uint64_t used;

	if (!geteuid() || !perfmark_process_imports("mlockall"))
		return UINT64_MAX;
	used = perfmark_process_size();
	return used < limit ? (limit - used) / ARENA_SPARE_SHARE : UINT64_MAX;
}

static void hello_limit(struct arena_hello *hello, uint64_t size, uint32_t reason)
{
	const uint32_t order = arena_order_within(hello->order, size);

	if (order < hello->order)
		hello->limited_by = reason;
	hello->order = order;
}

/* A memfd counts as a file, and growing one past RLIMIT_FSIZE raises SIGXFSZ. */
static int hello_fit(struct arena_hello *hello, uint32_t wanted)
{
	const uint64_t space = limit_of(RLIMIT_AS) / ARENA_ADDRESS_SHARE;
	const uint64_t file = limit_of(RLIMIT_FSIZE);

	hello->order = wanted;
	hello_limit(hello, MIN(space, SIZE_MAX / 16), ENOMEM);
	hello_limit(hello, file, EFBIG);
	hello_limit(hello, lockable_size(), EAGAIN);
	return arena_size(hello->order) > file ? -EFBIG : 0;
}

static int arena_share(const struct connection *connection, struct arena_hello *hello, int fd)
{
	const size_t size = (size_t)arena_size(hello->order);
	struct arena_header *header;
	int err = perfmark_memory_share(fd, size, (void **)&header);

	if (err)
		return err;

	header->terms = connection->status->terms;
	header->terms.order = hello->order;
	header->usable = 1U << hello->order;
	err = perfmark_runtime_dir_send(&connection->address, connection->owner, hello, fd);
	if (err || !perfmark_arena_adopt(header, hello->order, &connection->status->terms.pulse))
		munmap(header, size);
	return err;
}

int perfmark_connect(const struct connection *connection)
{
	const struct arena_status *status = connection->status;
	struct arena_hello hello = {
		.version = ARENA_VERSION,
		.flags = perfmark_process_is_in_namespace(status->pid_namespace) ?
				 0 :
				 RING_HELLO_FOREIGN,
	};
	int fd, err = hello_fit(&hello, MIN(status->terms.order, ARENA_MAX_ORDER));

	if (err)
		return err;
	fd = memfd_create(ARENA_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return -errno;
	err = arena_share(connection, &hello, fd);
	syscall(SYS_close, fd);
	return err;
}
