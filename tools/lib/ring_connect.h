/* SPDX-License-Identifier: MIT */
/* Finds the markrec that launched this program, if any, and hands it rings. */
#ifndef PERFMARK_LIB_RING_CONNECT_H
#define PERFMARK_LIB_RING_CONNECT_H

#include <stdbool.h>
#include <sys/types.h>
#include <sys/un.h>

#include "proto/ring.h"

#define FREE_RINGS_SIZE 2048

/* In memory that fork() wipes, since a child must not write to its parent's rings. */
struct recorder_process {
	uint32_t generation; /* 0 until the process joins; then different from every ancestor's */
	pid_t pid; /* detects a child of vfork(), which shares this memory */
	bool foreign; /* see RING_HELLO_FOREIGN */
	uint64_t free_rings[FREE_RINGS_SIZE / sizeof(uint64_t)]; /* for ring.c */
};

/* A private copy, constant after set-up, so that a corrupted status cannot mislead the library. */
struct recorder {
	struct ring_status *status;
	struct recorder_process *process;
	enum ring_clock clock;
	uint32_t chunks;
	uint64_t pid_namespace;
	struct sockaddr_un address;
};

/* Returns NULL without a recorder. The first call looks the recorder up. */
const struct recorder *perfmark_recorder_find(void);

/* Returns this process's generation, and assigns the generation on first use. */
uint32_t perfmark_recorder_join(const struct recorder *recorder);

/* Creates a ring, sends it to the recorder, and gives its control and size. Clobbers errno. */
int perfmark_recorder_attach(const struct recorder *recorder, struct ring_control **control,
			     uint32_t *chunks);

#endif
