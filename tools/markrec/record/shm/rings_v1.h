/* SPDX-License-Identifier: GPL-2.0 */
/* The rings of version 1, which programs that were linked with release 0.1 send for each thread. */
#ifndef MARKREC_RECORD_SHM_RINGS_V1_H
#define MARKREC_RECORD_SHM_RINGS_V1_H

#include "record/shm/ring_reader.h"
#include "record/shm/tasks.h"

struct rings_v1 {
	uint32_t chunks;
	GArray *rings;
	GHashTable *images; /* pid -> struct image: the program that it runs now */
	GHashTable *tids; /* the low bits of a ring's inode -> the thread that perf saw map it */
	uint64_t untranslated;
	bool has_overflowed;
};

void rings_v1_init(struct rings_v1 *all, uint32_t chunks);
void rings_v1_release(struct rings_v1 *all);

/* Takes the request's descriptor. perf's records must have been drained since the request came. */
int rings_v1_admit(struct rings_v1 *all, const struct ring_request *request, uint64_t since);

/* Returns true if the mapping is that of a ring, and so not for the file. */
bool rings_v1_see_mapping(struct rings_v1 *all, const struct mmap2_record *record);

/* Marks the rings whose process has exited or called exec. Returns whether any other is left. */
bool rings_v1_find_orphans(struct rings_v1 *all);

/* With is_last, it also writes each ring's last loss and removes it. */
void rings_v1_drain(struct rings_v1 *all, struct ring_output *output, struct tasks *tasks,
		    uint64_t now, bool is_last);

uint64_t rings_v1_watermark(const struct rings_v1 *all);

#endif
