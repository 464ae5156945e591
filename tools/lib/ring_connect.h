/* SPDX-License-Identifier: MIT */
/* The markrec that launched this program, if any: finding it, and handing it rings. */
#ifndef PERFMARK_LIB_RING_CONNECT_H
#define PERFMARK_LIB_RING_CONNECT_H

#include <stdbool.h>
#include <sys/types.h>
#include <sys/un.h>

#include "proto/ring.h"

#define RECORDER_SPARE_BYTES 2048

/* In memory that fork() wipes, since a child must not write to its parent's rings. */
struct recorder_process {
	uint32_t generation; /* 0 until it has a ring; then unlike any of its ancestors' */
	pid_t pid; /* which a child of vfork() does not have, though it has our memory */
	bool foreign; /* see RING_HELLO_FOREIGN */
	uint64_t spares[RECORDER_SPARE_BYTES / sizeof(uint64_t)]; /* ring.c's */
};

/* It never changes once it is set up, so a scribble on the status cannot mislead us. */
struct recorder {
	struct ring_status *status;
	struct recorder_process *process;
	enum ring_clock clock;
	uint32_t chunks;
	uint64_t pid_namespace;
	struct sockaddr_un address;
};

/* Returns NULL if there is none. The first call looks for it. */
const struct recorder *perfmark_recorder_find(void);

/* Returns this process's generation, giving it one if it has none. */
uint32_t perfmark_recorder_join(const struct recorder *recorder);

/* Makes a ring, hands it over, and gives its control and its number of chunks. It changes errno. */
int perfmark_recorder_attach(const struct recorder *recorder, struct ring_control **control,
			     uint32_t *chunks);

#endif
