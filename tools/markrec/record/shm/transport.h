/* SPDX-License-Identifier: GPL-2.0 */
/* The recorder's side of the ring transport: all the launched programs' rings. */
#ifndef MARKREC_RECORD_SHM_TRANSPORT_H
#define MARKREC_RECORD_SHM_TRANSPORT_H

#include "record/marker_writer.h"
#include "record/totals.h"

struct shm_transport;

/* The size is of each thread's ring, or 0. shm_transport_free() must follow, even after an error. */
int shm_transport_open(struct shm_transport **result, size_t size);
void shm_transport_free(struct shm_transport *transport);

/* The value of RING_ENVIRONMENT for the program. */
const char *shm_transport_address(const struct shm_transport *transport);

void shm_transport_begin(struct shm_transport *transport, struct writer *writer,
			 struct header *header, struct marker_format format,
			 const struct marker_tap *tap, bool writes_names);

/* Leaves out the markers that it takes from now on. Version 1 has no way to pause the writers. */
void shm_transport_mute(struct shm_transport *transport, bool muted);

/* Takes new rings. perf's rings must be drained between this and shm_transport_drain(). */
void shm_transport_accept(struct shm_transport *transport);

/* Takes a PERF_RECORD_MMAP2. Returns true if it is of a ring, and so not for the file. */
bool shm_transport_see_mapping(struct shm_transport *transport, const struct mmap2_record *record);

void shm_transport_drain(struct shm_transport *transport);

/* Writers make no system call to wake us. Returns how long we may sleep, in milliseconds. */
int shm_transport_patience(const struct shm_transport *transport);

/* No marker older than this is still to come. */
uint64_t shm_transport_settled(const struct shm_transport *transport);

bool shm_transport_has_writers(struct shm_transport *transport);

/* Tells the programs to stop, and takes their last rings. A drain and then a finish must follow. */
void shm_transport_stop(struct shm_transport *transport);
void shm_transport_finish(struct shm_transport *transport, struct record_totals *totals);

#endif
