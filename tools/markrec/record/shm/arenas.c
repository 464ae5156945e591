// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "host/procfs.h"
#include "record/shm/arenas.h"
#include "record/shm/mapping.h"
#include "record/shm/missing.h"

/* An arena has room for this many full rings, and is no smaller than the next. */
#define RINGS_PER_ARENA 4
#define LEAST_ORDER 13

/* mlockall(MCL_FUTURE) makes a process fill and lock all of an arena that it is offered. */
#define LOCKED_ARENA_SIZE (2 << 20)

/* Pages are made ahead of need: so many for one arena, for all of them, and in one pass. */
#define PREPARED_EACH (16 << 20)
#define PREPARED_TOTAL (64 << 20)
#define PREPARED_STEP (1 << 20)

/* No pages are made for a process that may be about to exit. */
#define YOUTH_NS (10 * NSEC_PER_MSEC)

/* What an offered arena starts with once PREPARED_TOTAL is spent. */
#define LEAST_USABLE 128U

/* The arenas take at most this fraction of markrec's RLIMIT_AS, and of its descriptors. */
#define OWN_SHARE 3

struct arena {
	struct arena_reader reader;
	struct arena_file *file; /* NULL if the program made the arena */
	int lock; /* for one that it made: see arena_is_abandoned(); or -1 */
	int limited_by; /* ENOMEM, EFBIG, EAGAIN for locked memory, ENOSPC, or 0 */
	uint64_t admitted;
	size_t to_prepare; /* bytes from the first chunk on */
	size_t prepared;
};

static uint64_t own_limit(int resource)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

void arenas_init(struct arenas *arenas, size_t ring_size, enum ring_clock clock, uint32_t flags)
{
	struct arena_terms terms = {
		.magic = ARENA_MAGIC,
		.pulse.serial = g_random_int(),
		.flags = flags,
		.clock = clock,
		.order = LEAST_ORDER,
		.ring_chunks = (uint32_t)(ring_size / ARENA_CHUNK_SIZE),
	};

	while (terms.order < ARENA_MAX_ORDER &&
	       1U << terms.order < RINGS_PER_ARENA * terms.ring_chunks)
		terms.order++;
	*arenas = (struct arenas){ .context.terms = terms, .list = g_ptr_array_new() };
	tsc_clock_init(&arenas->context.output.clock);
}

/* The programs cannot safely unmap an arena, so markrec frees all of it but the page of the pulse. */
static void arena_free(struct arenas *arenas, struct arena *arena)
{
	struct arena_header *header = arena->reader.header;
	const size_t size = (size_t)arena_size(arena->reader.order), page = (size_t)getpagesize();

	mapping_stop_pulse(header);
	if (size > page)
		madvise((char *)header + page, size - page, MADV_REMOVE);
	mapping_close(header);
	if (arena->file)
		arena_file_remove(arena->file);
	if (arena->lock >= 0)
		close(arena->lock);
	arenas->prepared -= arena->to_prepare;
	process_unref(arena->reader.family);
	arena_reader_release(&arena->reader);
	g_free(arena->file);
	g_free(arena);
}

void arenas_release(struct arenas *arenas)
{
	pointers_for_each(struct arena, arena, arenas->list)
		arena_free(arenas, arena);
	g_ptr_array_unref(arenas->list);
	tsc_clock_release(&arenas->context.output.clock);
}

static struct arena *arena_map(const struct arenas *arenas, struct process *process, int fd,
			       uint32_t order, uint64_t since)
{
	const uint64_t size = arena_size(order);
	struct arena_header *header = NULL;
	struct arena *arena;

	errno = ENOMEM;
	if (mappings_size() + size <= MIN(own_limit(RLIMIT_AS), SIZE_MAX) / OWN_SHARE)
		header = mapping_open(fd, (size_t)size);
	if (!header)
		return NULL;

	arena = g_new0(struct arena, 1);
	mapping_start_pulse(header, arenas->context.terms.pulse.serial);
	arena->lock = -1;
	arena->admitted = since;
	arena_reader_init(&arena->reader, header, order, since);
	arena->reader.family = process_ref(process);
	return arena;
}

static size_t preparable(const struct arenas *arenas)
{
	const uint64_t ring_size = (uint64_t)arenas->context.terms.ring_chunks * ARENA_CHUNK_SIZE;

	return (size_t)MIN(MIN(ring_size, PREPARED_EACH), PREPARED_TOTAL - arenas->prepared);
}

static void arena_enlist(struct arenas *arenas, struct arena *arena)
{
	if (!(arenas->context.terms.flags & ARENA_STANDBY) || arena->file)
		arena->to_prepare =
			MIN(preparable(arenas), (size_t)arena->reader.usable * ARENA_CHUNK_SIZE);
	arenas->prepared += arena->to_prepare;
	g_ptr_array_add(arenas->list, arena);
}

/*
 * A lock belongs to an open file, which lasts as long as any mapping that was made through it. So
 * markrec locks the program's open file, and itself uses another. Returns that, or -1.
 */
static int reopen_and_lock(int fd)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	if ((uint64_t)fd > own_limit(RLIMIT_NOFILE) - own_limit(RLIMIT_NOFILE) / OWN_SHARE ||
	    flock(fd, LOCK_SH | LOCK_NB))
		return -1;
	return open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
}

/* Whether no process is left that could write to the arena. */
static bool arena_is_abandoned(const struct arena *arena)
{
	if (arena->file)
		return arena->reader.family->references == 1;
	return arena->lock >= 0 && !flock(arena->lock, LOCK_EX | LOCK_NB);
}

/* markrec opens the memory again, and must get no right to it that the sender lacked. */
static bool request_is_sound(const struct ring_request *request, uint32_t most)
{
	const struct arena_hello *hello = &request->arena;
	uint64_t inode;

	return hello->order >= ARENA_MIN_ORDER && hello->order <= most &&
	       (fcntl(request->fd, F_GETFL) & (O_ACCMODE | O_PATH)) == O_RDWR &&
	       memory_is_sealed(request->fd, arena_size(hello->order), &inode);
}

void arenas_decline(const struct ring_request *request)
{
	const union arena_pulse stopped = {};

	if (request_is_sound(request, ARENA_MAX_ORDER))
		(void)!pwrite(request->fd, &stopped, sizeof(stopped),
			      offsetof(struct arena_header, terms.pulse));
	close(request->fd);
}

int arenas_admit(struct arenas *arenas, const struct ring_request *request, uint64_t since)
{
	const struct arena_hello *hello = &request->arena;
	struct process *process = tasks_process(arenas->context.tasks, request->pid);
	struct arena *arena = NULL;
	int lock = -1, err = -EPROTO;

	if (request_is_sound(request, arenas->context.terms.order)) {
		lock = reopen_and_lock(request->fd);
		arena = arena_map(arenas, process, lock >= 0 ? lock : request->fd, hello->order,
				  since);
		err = arena ? 0 : -errno;
	}
	if (!arena) {
		if (lock >= 0)
			close(lock);
		arenas_decline(request);
		return err;
	}

	close(request->fd);
	arena->lock = lock;
	arena->limited_by = (int)hello->limited_by;
	arena->reader.is_foreign = hello->flags & RING_HELLO_FOREIGN;
	arena_reader_provide(&arena->reader, 1U << hello->order);
	arena_enlist(arenas, arena);
	return 0;
}

static uint64_t status_bytes(pid_t tid, const char *field)
{
	const int64_t kilobytes = procfs_status_number(tid, field, 0);

	return (uint64_t)MAX(kilobytes, 0) << 10;
}

static uint64_t address_space_for(pid_t tid)
{
	const uint64_t limit = procfs_limit(tid, "Max address space");
	const uint64_t used = status_bytes(tid, "VmSize");

	return MIN(limit / ARENA_ADDRESS_SHARE, (limit - MIN(used, limit)) / ARENA_SPARE_SHARE);
}

/* A process that is beyond its limit has CAP_IPC_LOCK. */
static uint64_t locked_memory_for(pid_t tid, bool locks)
{
	const uint64_t limit = procfs_limit(tid, "Max locked memory");
	const uint64_t used = status_bytes(tid, "VmLck");

	if (!used && !locks)
		return UINT64_MAX;
	return used > limit ? LOCKED_ARENA_SIZE :
			      MIN(LOCKED_ARENA_SIZE, (limit - used) / ARENA_SPARE_SHARE);
}

static uint32_t order_for(const struct arenas *arenas, const struct process *process, pid_t tid,
			  int *limited_by)
{
	const struct {
		uint64_t size;
		int reason;
	} limits[] = {
		{ MIN(address_space_for(tid), own_limit(RLIMIT_AS) / ARENA_ADDRESS_SHARE), ENOMEM },
		{ own_limit(RLIMIT_FSIZE), EFBIG },
		{ locked_memory_for(tid, process->locks_memory), EAGAIN },
	};
	uint32_t order = arenas->context.terms.order;

	for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
		const uint32_t lower = arena_order_within(order, limits[i].size);

		*limited_by = lower < order ? limits[i].reason : *limited_by;
		order = lower;
	}
	return order;
}

static int allocate(int fd, uint64_t from, uint64_t to)
{
	return fallocate(fd, 0, (off_t)from, (off_t)(to - from)) ? -errno : 0;
}

/*
 * A program would die of SIGBUS at a page that the file system has no room for, so it may use only
 * what is allocated. Returns how many chunks that is now.
 */
static uint32_t file_grow(const struct arena_file *file, uint32_t order, uint32_t usable,
			  uint32_t wanted)
{
	const uint64_t room =
		arena_file_room(file) / (ARENA_CHUNK_SIZE + sizeof(struct arena_ring));
	const uint32_t more = (uint32_t)MIN(MIN(wanted, 1U << order), usable + MIN(room, wanted));

	if (more <= usable || allocate(file->fd, 0, arena_ring_offset(order, more)) ||
	    allocate(file->fd, arena_chunk_offset(order, usable), arena_chunk_offset(order, more)))
		return usable;
	return more;
}

static int arena_make(struct arenas *arenas, struct process *process, pid_t tid,
		      const struct arena_file *file)
{
	const uint32_t wanted = (uint32_t)(preparable(arenas) / ARENA_CHUNK_SIZE);
	int limited_by = 0;
	const uint32_t order = order_for(arenas, process, tid, &limited_by);
	struct arena_header *header;
	struct arena *arena;
	uint32_t usable;

	if (ftruncate(file->fd, (off_t)arena_size(order)))
		return -errno;
	usable = file_grow(file, order, 0, MAX(wanted + wanted / 4, LEAST_USABLE));
	if (usable < 2)
		return -ENOSPC;
	arena = arena_map(arenas, process, file->fd, order, clock_perf_now());
	if (!arena)
		return -errno;

	header = arena->reader.header;
	header->terms.magic = ARENA_MAGIC;
	header->terms.flags = arenas->context.terms.flags;
	header->terms.clock = arenas->context.terms.clock;
	header->terms.order = order;
	header->terms.ring_chunks = arenas->context.terms.ring_chunks;
	header->key = file->offer.key;
	arena->file = g_memdup2(file, sizeof(*file));
	arena->limited_by = limited_by;
	arena->reader.is_foreign = !procfs_shares_namespace(tid, "pid");
	arena_reader_provide(&arena->reader, usable);
	arena_enlist(arenas, arena);
	return 0;
}

int arenas_create(struct arenas *arenas, struct process *process, const struct remote *remote,
		  struct control_offer *offer)
{
	struct arena_file file;
	int err = arena_file_create(&file, remote);

	if (err)
		return err;
	err = arena_make(arenas, process, remote->tid, &file);
	if (err)
		arena_file_remove(&file);
	else
		*offer = file.offer;
	return err;
}

static void arena_grow(struct arena *arena)
{
	struct arena_reader *reader = &arena->reader;
	uint32_t usable = reader->usable;

	if (!arena->file || usable == 1U << reader->order ||
	    arena_reader_extent(reader) <= usable / 2)
		return;

	usable = file_grow(arena->file, reader->order, usable, 2 * usable);
	if (usable < MIN(2 * reader->usable, 1U << reader->order))
		arena->limited_by = ENOSPC;
	arena_reader_provide(reader, usable);
}

/* A page that exists already costs the program a small part of a fault, and not a whole one. */
static void arena_prepare(struct arena *arena)
{
	const uint32_t order = arena->reader.order;
	const size_t step = MIN(arena->to_prepare - arena->prepared, PREPARED_STEP);
	const size_t start = (size_t)arena_chunk_offset(order, 0) + arena->prepared;
	const size_t slack = start % (size_t)getpagesize();
	char *memory = (char *)arena->reader.header;

	arena->prepared += step;
	madvise(memory + start - slack, step + slack, MADV_POPULATE_WRITE);
	madvise(memory,
		(size_t)arena_ring_offset(order, (uint32_t)(arena->prepared / ARENA_CHUNK_SIZE)),
		MADV_POPULATE_WRITE);
}

static void explain_limit(const struct arena *arena)
{
	const char *name = arena->reader.family->comm;
	const char *limit = arena->limited_by == ENOMEM ? "the limit on address space (ulimit -v)" :
			    arena->limited_by == EFBIG	? "the limit on file size (ulimit -f)" :
			    arena->limited_by == ENOSPC ? "the room in its " ARENA_DIRECTORY :
			    arena->limited_by == EAGAIN ? "the limit on locked memory (ulimit -l)" :
							  "a limit";

	note("%s (pid %d) lost markers, since %s left only %" PRIu64 " KiB for all its rings",
	     *name ? name : "a process", arena->reader.family->pid, limit,
	     (uint64_t)arena->reader.usable * ARENA_CHUNK_SIZE >> 10);
}

/* A process counts what it misses in its own memory, which may have gone before it was read. */
static void explain_answers(const struct arena *arena, struct header *header)
{
	const uint32_t answers = __atomic_load_n(&arena->reader.header->answers, __ATOMIC_RELAXED);
	struct process *process = arena->reader.family;

	if (answers & ARENA_TAKEN_LATE)
		missing_add(header, process, NULL,
			    "it was short of descriptors or memory when markrec attached to it");
	else if (!(answers & ARENA_TAKEN) && process->left_offer_open)
		missing_add(
			header, process, NULL,
			"it ended without having opened its rings: it had no marker, or could not");
}

static void arena_finish(struct arenas *arenas, struct arena *arena, uint64_t now)
{
	struct arena_reader *reader = &arena->reader;
	struct header *header = arenas->context.output.markers->header;

	arena_reader_finish(reader, &arenas->context, now, arenas->ringless);
	if (mapping_was_cut(reader->header))
		missing_add(header, reader->family, NULL, "the file of its rings was truncated");
	else if (reader->damaged)
		missing_add(header, reader->family, NULL, "it overwrote %" PRIu64 " of its rings",
			    reader->damaged);
	else if (arena->file)
		explain_answers(arena, header);
	if (reader->has_dropped && arena->limited_by)
		explain_limit(arena);
	else
		arenas->has_overflowed |= reader->has_dropped;
	arena_free(arenas, arena);
}

bool arenas_drain(struct arenas *arenas, uint64_t now, bool sweeps)
{
	const uint64_t before = arenas->context.output.markers->written;
	struct arena *unprepared = NULL;

	for (unsigned int i = arenas->list->len; i-- > 0;) {
		struct arena *arena = arenas->list->pdata[i];
		struct arena_reader *reader = &arena->reader;

		if (sweeps && arena_is_abandoned(arena)) {
			arena_finish(arenas, g_ptr_array_remove_index_fast(arenas->list, i), now);
			continue;
		}
		arena_grow(arena);
		arena_reader_drain(reader, &arenas->context, now,
				   sweeps || reader->rings->len > reader->usable / 2);
		if (arena->prepared < arena->to_prepare && arena->admitted + YOUTH_NS < now)
			unprepared = arena;
	}
	/* Reading comes first. */
	if (unprepared && arenas->context.output.markers->written - before < PREPARED_STEP / 1024)
		arena_prepare(unprepared);
	return unprepared;
}

uint64_t arenas_watermark(const struct arenas *arenas)
{
	uint64_t watermark = UINT64_MAX;

	pointers_for_each(const struct arena, arena, arenas->list) {
		const uint64_t own = arena_reader_watermark(&arena->reader);

		watermark = MIN(watermark, own);
	}
	return watermark;
}

bool arenas_are_in_use(const struct arenas *arenas)
{
	pointers_for_each(const struct arena, arena, arenas->list)
		if (arena->lock >= 0 ? !arena_is_abandoned(arena) :
				       !task_has_gone(arena->reader.family->pid))
			return true;
	return false;
}

void arenas_stop(struct arenas *arenas)
{
	pointers_for_each(struct arena, arena, arenas->list)
		mapping_stop_pulse(arena->reader.header);
}

void arenas_finish(struct arenas *arenas)
{
	const uint64_t now = clock_perf_now();

	pointers_for_each(struct arena, arena, arenas->list)
		arena_finish(arenas, arena, now);
	g_ptr_array_set_size(arenas->list, 0);
}
