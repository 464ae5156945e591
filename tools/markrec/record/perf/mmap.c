// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "record/perf/mmap.h"

#define SAMPLES_SIZE (512 << 10)

/* Markers come in bursts and stack copies are large, so both get more room where CPUs are few. */
#define LARGE_SIZE_MAX (4 << 20)
#define LARGE_TOTAL (64 << 20)

void mmap_complete_attr(struct perf_event_attr *attr)
{
	attr->size = FILE_ATTR_SIZE;
	attr->sample_type |= SAMPLE_TYPE_BASE;
	attr->sample_id_all = 1;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	/* A ring reports a loss only once it has room again, which may be never. */
	if (perf_counts_losses())
		attr->read_format |= PERF_FORMAT_LOST;
	/* Newer kernels want privilege for any call chain without this flag. */
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	attr->disabled = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

size_t perf_mmap_size_for(size_t asked)
{
	size_t size = (size_t)getpagesize();

	while (size < asked)
		size *= 2;
	return size;
}

int perf_mmap_map(struct perf_mmap *ring, size_t size)
{
	/* Writable, so that the kernel heeds our tail, and drops and counts when it is full. */
	void *base = mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED,
			  ring->fd, 0);

	if (base == MAP_FAILED)
		return -errno;

	ring->control = base;
	ring->size = size;
	return 0;
}

void perf_mmap_unmap(struct perf_mmap *ring)
{
	if (ring->control)
		munmap(ring->control, (size_t)getpagesize() + ring->size);
	ring->control = NULL;
}

void perf_mmap_drain(struct perf_mmap *ring, perf_mmap_fn take, void *context)
{
	const uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	const uint8_t *data = (const uint8_t *)ring->control + ring->control->data_offset;
	uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
	const uint64_t first = ring->control->data_tail;
	uint64_t tail = first;

	while (tail != head) {
		const size_t offset = tail & (ring->size - 1), to_end = ring->size - offset;
		const struct perf_event_header *record = (const void *)(data + offset);
		const size_t size = record->size;

		if (size > to_end) {
			memcpy(mempcpy(joined, record, to_end), data, size - to_end);
			record = (const void *)joined;
		}
		take(context, record);

		/* Release each record at once, since the next take() may wait for the disk. */
		tail += size;
		__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
	}
	ring->was_nearly_full =
		__atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - first + UINT16_MAX >
		ring->size;
	ring->may_have_overflowed |= ring->was_nearly_full;
}

int mmaps_open(struct mmaps *mmaps, const GArray *cpus, bool with_markers)
{
	struct perf_event_attr owner = perf_dummy_attr();

	mmap_complete_attr(&owner);
	mmaps->kinds = with_markers ? MMAP_KINDS : 1;
	for (int kind = 0; kind < mmaps->kinds; kind++) {
		array_for_each(const int, cpu, cpus) {
			const int fd = perf_open(owner, SCOPE_SELF, *cpu, -1);
			const struct perf_mmap ring = { .fd = fd, .cpu = *cpu, .kind = kind };

			if (fd == -ENODEV)
				return perf_open_explain_offline(*cpu);
			if (fd < 0)
				return perf_open_explain(fd, "perf events", &owner);
			g_array_append_val(mmaps->rings, ring);
		}
	}
	return 0;
}

void mmaps_release(struct mmaps *mmaps)
{
	array_for_each(struct perf_mmap, ring, mmaps->rings) {
		perf_mmap_unmap(ring);
		close(ring->fd);
	}
	g_array_unref(mmaps->rings);
}

static size_t large_size(unsigned int cpus)
{
	size_t size = LARGE_SIZE_MAX;

	while (size > SAMPLES_SIZE && size * cpus > LARGE_TOTAL)
		size /= 2;
	return size;
}

static size_t default_size(const struct mmaps *mmaps, enum mmap_kind kind,
			   const struct sampling *sampling)
{
	const unsigned int cpus = mmaps->rings->len / (unsigned int)mmaps->kinds;

	/* Leave an unprivileged user's locked memory to the per-thread rings of --only-in. */
	if (sampling->by_thread && geteuid())
		return kind == MMAP_MARKERS ? SAMPLES_SIZE / 2 : SAMPLES_SIZE / 4;
	return kind == MMAP_MARKERS || mmaps->has_wakeups ||
			       (sampling->stack_copy && !sampling->by_thread) ?
		       large_size(cpus) :
		       SAMPLES_SIZE;
}

/* Maps all rings or none, so that the first CPUs do not starve the last. */
static int map_all(struct mmaps *mmaps)
{
	int err = 0;

	array_for_each(struct perf_mmap, ring, mmaps->rings)
		err = err ?: perf_mmap_map(ring, mmaps->sizes[ring->kind]);
	if (err)
		array_for_each(struct perf_mmap, ring, mmaps->rings)
			perf_mmap_unmap(ring);
	return err;
}

/*
 * The budget is perf_event_mlock_kb per CPU, shared by all of a user's recordings, and then
 * RLIMIT_MEMLOCK. Only the kernel knows what is left of it, so this asks, and halves on refusal.
 */
int mmaps_map(struct mmaps *mmaps, const struct record_options *options)
{
	const size_t general = options->perf_ring_size, for_markers = options->marker_ring_size;
	const size_t asked[MMAP_KINDS] = { general, for_markers ? for_markers : general };
	size_t *sizes = mmaps->sizes;
	int err;

	for (int kind = 0; kind < MIN(mmaps->kinds, MMAP_KINDS); kind++)
		sizes[kind] = asked[kind] ? perf_mmap_size_for(asked[kind]) :
					    default_size(mmaps, kind, &options->sampling);

	while ((err = map_all(mmaps))) {
		const int larger =
			sizes[MMAP_MARKERS] > sizes[MMAP_SAMPLES] ? MMAP_MARKERS : MMAP_SAMPLES;

		if (err != -EPERM && err != -ENOMEM)
			return fail(err, "cannot map perf's rings: %s", g_strerror(-err));
		if (sizes[larger] <= (size_t)getpagesize()) {
			note("cannot map perf's rings: this user's locked memory is used up");
			suggest("ending other recordings, or a higher 'ulimit -l' or kernel.perf_event_mlock_kb");
			return err;
		}
		sizes[larger] /= 2;
	}

	for (int kind = 0; kind < MMAP_KINDS; kind++)
		if (sizes[kind] && sizes[kind] < asked[kind])
			note("%s rings of %zu KiB do not fit the locked-memory limit (ulimit -l): using %zu KiB",
			     kind == MMAP_MARKERS ? "marker" : "sample", asked[kind] >> 10,
			     sizes[kind] >> 10);
	return 0;
}
