/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perfdata/ writes and reads perf.data. This header has its on-disk layout, after the kernel's
 * tools/perf/Documentation/perf.data-file-format.txt. A new kind of output, such as a compressed
 * file, is a struct writer_ops in a writer_*.c. A new feature section is a row in features.c.
 *
 * In: a struct header and raw records (writer.h); or a file or a pipe (infile.h).
 * Out: a file or a pipe that stock perf reads; or decoded records in time order (reader.h).
 * Called by: record/ to write; symbols/, spans/, analysis/, output/ and cmd/ to read.
 */
#ifndef MARKREC_PERFDATA_FORMAT_H
#define MARKREC_PERFDATA_FORMAT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#define FILE_MAGIC 0x32454c4946524550ULL /* "PERFILE2" */
#define FILE_PIPE_HEADER_SIZE 16
#define FILE_STRING_ALIGN 64
#define FEATURE_WORDS 4

/* perf refuses an attr larger than its own, so markrec's stays at the size that Linux 6.1 has. */
#define FILE_ATTR_SIZE PERF_ATTR_SIZE_VER7

#define KERNEL_PID UINT32_MAX /* in the mmap records of the kernel and its modules */
#define KERNEL_DSO "[kernel.kallsyms]"
#define KERNEL_REF_SYMBOL "_text"

struct file_section {
	uint64_t offset;
	uint64_t size;
};

struct file_header {
	uint64_t magic;
	uint64_t size;
	uint64_t attr_size; /* of an attr and the file_section of its ids */
	struct file_section attrs;
	struct file_section data;
	struct file_section unused;
	uint64_t features[FEATURE_WORDS]; /* a file_section for each set bit follows the data */
};

/*
 * markrec's backup features lie between the attrs and the data, where perf does not look. A table
 * of sections follows, with the features as they stood at the start, in case the file is truncated.
 */
#define BACKUP_MAGIC 0x455241505352414dULL /* "MARSPARE" */

struct file_backup {
	uint64_t magic;
	uint64_t features;
};

enum file_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_AUXTRACE = 18,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_CLOCKID = 23,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_SYMBOLS =
		200, /* markrec's own: perf passes over it, and simpleperf's start at 128 */
};

/* Starts FEATURE_SYMBOLS. One zstd frame follows, with a body of that size. */
#define SYMBOLS_MAGIC 0x534d59534b52414dULL /* "MARKSYMS" */

struct file_symbols {
	uint64_t magic;
	uint32_t version;
	uint32_t size;
};

/* Record types from here up are perf's own, not the kernel's. They carry no time. */
#define RECORD_TOOL_FIRST 64
#define RECORD_ATTR 64
#define RECORD_TRACING_DATA 66
#define RECORD_BUILD_ID 67
#define RECORD_FINISHED_ROUND 68
#define RECORD_AUXTRACE 71
#define RECORD_FEATURE 80
#define RECORD_COMPRESSED 81
#define RECORD_COMPRESSED_PADDED 83

/* perf decompresses each record into a buffer of mmap_len bytes. */
struct file_compression {
	uint32_t version;
	uint32_t type;
	int32_t level;
	uint32_t ratio;
	uint32_t mmap_len;
};

#define COMPRESSION_ZSTD 1
#define COMPRESSION_MMAP_LEN (128 << 10)

/* These records of pipe mode stand for a file's attrs and features. */
static inline bool record_describes_file(uint32_t type)
{
	return type == RECORD_ATTR || type == RECORD_TRACING_DATA || type == RECORD_BUILD_ID ||
	       type == RECORD_FEATURE;
}

#define COMM_SIZE 16
#define BUILD_ID_MAX 20
#define MISC_BUILD_ID_SIZE (1 << 15)

/* The path follows, padded to FILE_STRING_ALIGN. */
struct file_build_id {
	struct perf_event_header header;
	int32_t pid;
	uint8_t bytes[BUILD_ID_MAX];
	uint8_t size;
	uint8_t reserved[3];
};

/* What markrec asks of every event, so that every non-sample record has the same trailer. */
#define SAMPLE_TYPE_BASE                                                                \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_CPU)

/* How a sample with SAMPLE_TYPE_BASE starts. */
struct sample_head {
	struct perf_event_header header;
	uint64_t id;
	uint64_t ip;
	uint32_t pid;
	uint32_t tid;
	uint64_t time;
	uint32_t cpu;
	uint32_t reserved;
};

/* How any other record with SAMPLE_TYPE_BASE ends. */
struct record_trailer {
	uint32_t pid;
	uint32_t tid;
	uint64_t time;
	uint32_t cpu;
	uint32_t reserved;
	uint64_t id;
};

/*
 * One event with call chains changes how stock perf prints all the others. So without -g, a
 * wake-up's chain follows the tracepoint's fields in its raw data, which then ends with this.
 */
#define PACKED_STACK_MAGIC 0x4b54534d /* "MSTK" */

struct packed_stack {
	uint32_t entries;
	uint32_t magic;
};

struct lost_body {
	uint64_t id;
	uint64_t count;
};

/* Of a PERF_RECORD_FORK or PERF_RECORD_EXIT. */
struct task_body {
	uint32_t pid;
	uint32_t parent_pid;
	uint32_t tid;
	uint32_t parent_tid;
	uint64_t time;
};

/* The path follows, after a struct mmap2_extra in a PERF_RECORD_MMAP2. */
struct mmap_body {
	uint32_t pid;
	uint32_t tid;
	uint64_t start;
	uint64_t size;
	uint64_t offset;
};

struct mmap2_extra {
	union {
		struct {
			uint32_t major;
			uint32_t minor;
			uint64_t inode;
			uint64_t inode_generation;
		};
		struct { /* with PERF_RECORD_MISC_MMAP_BUILD_ID */
			uint8_t build_id_size;
			uint8_t reserved[3];
			uint8_t build_id[BUILD_ID_MAX];
		};
	};
	uint32_t prot;
	uint32_t flags;
};

struct mmap2_record {
	struct perf_event_header header;
	struct mmap_body body;
	struct mmap2_extra extra;
	char path[];
};

#endif
