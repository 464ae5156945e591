// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "harness/probe.h"
#include "harness/require.h"

#define RING_SIZE (1 << 20)

struct perf_event_attr probe_attr(void)
{
	g_autofree char *type = NULL;

	REQUIRE(g_file_get_contents("/sys/bus/event_source/devices/perfmark/type", &type, NULL,
				    NULL));
	return (struct perf_event_attr){
		.type = atoi(type),
		.size = sizeof(struct perf_event_attr),
		.config = PERFMARK_EVENT_MARKER,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW,
		.exclude_kernel = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

struct perf_event_attr probe_keyed(uint64_t config, int key)
{
	struct perf_event_attr attr = probe_attr();

	attr.config = config;
	attr.config1 = key;
	attr.sample_period = config & PERFMARK_EVENT_MARKER;
	return attr;
}

int event_open(struct perf_event_attr attr, pid_t pid, int cpu, int group, unsigned long flags)
{
	const int fd =
		syscall(SYS_perf_event_open, &attr, pid, cpu, group, flags | PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int faults_open(pid_t pid)
{
	struct perf_event_attr attr = probe_keyed(PERF_COUNT_SW_PAGE_FAULTS, 0);

	attr.type = PERF_TYPE_SOFTWARE;
	attr.disabled = 1;
	return event_open(attr, pid, -1, -1, 0);
}

uint64_t event_count(int fd)
{
	uint64_t count;

	REQUIRE(read(fd, &count, sizeof(count)) == sizeof(count));
	return count;
}

struct probe probe_map(int fd)
{
	void *page =
		mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	REQUIRE(fd >= 0 && page != MAP_FAILED);
	return (struct probe){ fd, page };
}

struct probe probe_self(void)
{
	return probe_map(event_open(probe_attr(), 0, -1, -1, 0));
}

void probe_close(struct probe probe)
{
	REQUIRE(!munmap(probe.page, getpagesize() + RING_SIZE) && !close(probe.fd));
}

static void take(struct probe probe, void *to, size_t size)
{
	const uint8_t *data = (uint8_t *)probe.page + probe.page->data_offset;
	const size_t offset = probe.page->data_tail % RING_SIZE,
		     first = MIN(size, RING_SIZE - offset);

	memcpy(mempcpy(to, data + offset, first), data, size - first);
	__atomic_add_fetch(&probe.page->data_tail, size, __ATOMIC_RELEASE);
}

bool probe_next(struct probe probe, struct probe_sample *sample)
{
	const size_t fields = offsetof(struct probe_sample, raw_size) + sizeof(sample->raw_size);
	struct perf_event_header header;

	if (probe.page->data_tail == __atomic_load_n(&probe.page->data_head, __ATOMIC_ACQUIRE))
		return false;

	take(probe, &header, sizeof(header));
	if (header.type == PERF_RECORD_LOST) {
		take(probe, sample, header.size - sizeof(header));
		return probe_next(probe, sample);
	}
	REQUIRE(header.type == PERF_RECORD_SAMPLE);
	take(probe, sample, fields);
	REQUIRE(sample->raw_size <= sizeof(sample->raw));
	REQUIRE(header.size == sizeof(header) + fields + sample->raw_size);
	take(probe, sample->raw, sample->raw_size);
	return true;
}

struct perfmark_counters probe_next_counters(struct probe probe)
{
	struct perfmark_counters counters;
	struct probe_sample sample;

	REQUIRE(probe_next(probe, &sample) && sample.record.value == 7);
	REQUIRE(!strcmp("mark", (char *)sample.raw + (sample.record.text_loc & 0xffff)));
	memcpy(&counters, sample.raw + PERFMARK_COUNTERS_OFFSET, sizeof(counters));
	return counters;
}

unsigned int probe_drain(struct probe probe, uint64_t value)
{
	struct probe_sample sample;
	unsigned int count = 0;

	while (probe_next(probe, &sample))
		count += sample.record.value == value;
	return count;
}

int device(void)
{
	static int fd = -1;

	if (fd < 0)
		fd = open(PERFMARK_DEVICE, O_RDWR | O_CLOEXEC);
	REQUIRE(fd >= 0);
	return fd;
}

const struct perfmark_listeners *listeners_map(void)
{
	const int fd = open(PERFMARK_DEVICE, O_RDWR);
	void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	REQUIRE(page != MAP_FAILED && !close(fd));
	return page;
}

struct perfmark_marker marker_with(uint64_t value, const char *text)
{
	return (struct perfmark_marker){
		.size = sizeof(struct perfmark_marker),
		.value = value,
		.text = (uintptr_t)text,
		.text_len = strlen(text),
	};
}

int marker_send(const void *marker)
{
	return ioctl(device(), PERFMARK_IOC_MARK, marker) ? -errno : 0;
}

void mark(uint64_t value, unsigned int times)
{
	const struct perfmark_marker marker = marker_with(value, "mark");

	while (times--)
		REQUIRE(!marker_send(&marker));
}
