/* SPDX-License-Identifier: GPL-2.0 */
/* Talks to the module through the uapi header alone, without libperfmark or markrec. */
#ifndef SELFTESTS_PROBE_H
#define SELFTESTS_PROBE_H

#include <linux/perf_event.h>
#include <linux/perfmark.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct probe {
	int fd;
	struct perf_event_mmap_page *page;
};

struct probe_sample {
	uint64_t ip;
	uint32_t pid;
	uint32_t tid;
	uint64_t time;
	uint32_t cpu;
	uint64_t period;
	uint32_t raw_size;
	union {
		struct perfmark_record record;
		uint8_t raw[PERFMARK_TEXT_MAX + 256];
	};
};

/* Samples perfmark/marker/ with the fields of struct probe_sample. */
struct perf_event_attr probe_attr(void);

/* The same with those PERFMARK_EVENT_* bits, and a descriptor of the device as the key. */
struct perf_event_attr probe_keyed(uint64_t config, int key);

/* Returns a descriptor or a negative errno. */
int event_open(struct perf_event_attr attr, pid_t pid, int cpu, int group, unsigned long flags);
uint64_t event_count(int fd);

/* A disabled counter of that thread's page faults, to lead a group. */
int faults_open(pid_t pid);

struct probe probe_map(int fd);
struct probe probe_self(void);
void probe_close(struct probe probe);
bool probe_next(struct probe probe, struct probe_sample *sample);

/* Requires a record of mark(7, ...). */
struct perfmark_counters probe_next_counters(struct probe probe);

/* Empties the ring, and counts the samples with that value. */
unsigned int probe_drain(struct probe probe, uint64_t value);

/* An open /dev/perfmark. */
int device(void);

/* The listener page, in a new mapping. */
const struct perfmark_listeners *listeners_map(void);

struct perfmark_marker marker_with(uint64_t value, const char *text);

/* Returns 0 or a negative errno. */
int marker_send(const void *marker);

/* Requires success. */
void mark(uint64_t value, unsigned int times);

#endif
