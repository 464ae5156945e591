/* SPDX-License-Identifier: GPL-2.0 */
/* The recorder's side of the ring transport: all the launched programs' rings. */
#ifndef MARKREC_RECORD_SHM_TRANSPORT_H
#define MARKREC_RECORD_SHM_TRANSPORT_H

#include "record/marker_writer.h"
#include "record/totals.h"

struct ring_transport;

/* The size is of each thread's ring, or 0. ring_transport_free() must follow, even after an error. */
int ring_transport_open(struct ring_transport **result, size_t size);
void ring_transport_free(struct ring_transport *transport);

/* The value of RING_ENVIRONMENT for the program. */
const char *ring_transport_address(const struct ring_transport *transport);

void ring_transport_begin(struct ring_transport *transport, struct writer *writer,
			  struct header *header, struct marker_format format,
			  const struct marker_tap *tap, bool writes_names);

/* Leaves out the markers that it takes from now on. Version 1 has no way to pause the writers. */
void ring_transport_mute(struct ring_transport *transport, bool muted);

/* Takes new rings. perf's rings must be drained between this and ring_transport_drain(). */
void ring_transport_accept(struct ring_transport *transport);

/* Takes a PERF_RECORD_MMAP2. Returns true if it is of a ring, and so not for the file. */
bool ring_transport_see_mapping(struct ring_transport *transport,
				const struct mmap2_record *record);

void ring_transport_drain(struct ring_transport *transport);

/* Writers make no system call to wake us. Returns how long we may sleep, in milliseconds. */
int ring_transport_patience(const struct ring_transport *transport);

/* No marker older than this is still to come. */
uint64_t ring_transport_settled(const struct ring_transport *transport);

bool ring_transport_has_writers(struct ring_transport *transport);

/* Tells the programs to stop, and takes their last rings. A drain and then a finish must follow. */
void ring_transport_stop(struct ring_transport *transport);
void ring_transport_finish(struct ring_transport *transport, struct capture_totals *totals);

#endif
