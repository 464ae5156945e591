/* SPDX-License-Identifier: GPL-2.0 */
/*
 * symbols/ tracks threads and their mappings, and turns addresses into DSOs and symbols. It is the
 * only user of elfutils. A new source of symbols is a kind of DSO, with its loader, in dso.c.
 *
 * In: decoded comm, fork, exit and mmap records in time order; ELF files, kallsyms and JITs' files.
 * Out: each thread's comm, and a struct location for each address of a sample.
 * Called by: analysis/ and output/script/; record/, for build ids and the flight recorder.
 */
#ifndef MARKREC_SYMBOLS_MACHINE_H
#define MARKREC_SYMBOLS_MACHINE_H

#include "perfdata/writer.h"
#include "symbols/maps.h"

/* The threads and mappings as they stood at the last record given to machine_update(). */
struct machine;

struct machine *machine_new(const struct header *header);
void machine_free(struct machine *machine);

/*
 * For the flight recorder: a machine that cannot locate addresses, and so opens no file. It keeps the
 * mmap records themselves, and forgets a thread at its exit. machine_synthesize() writes the state
 * back as comm and mmap records with time 0.
 */
struct machine *machine_new_sideband(void);
void machine_synthesize(const struct machine *machine, struct writer *writer);

/* Forgets all threads and mappings, for another pass. DSOs and their symbols stay valid. */
void machine_reset(struct machine *machine);

/* Takes every record, in time order. */
void machine_update(struct machine *machine, const struct record *record);

/* The thread's name, valid until the next call on the machine. */
const char *machine_comm(struct machine *machine, uint32_t pid, uint32_t tid);

/* Resolves the sample's instruction pointer. */
struct location machine_locate(struct machine *machine, const struct record *sample);

struct dsos *machine_dsos(const struct machine *machine);

/* Gives up to MAX_FRAMES addresses from the sample's copy of the stack, and returns their count. */
unsigned int machine_unwind(struct machine *machine, const struct record *sample, uint64_t *frames);

/* Walks a sample's stack from the innermost frame. Start with a zeroed struct, one walk at a time. */
struct frames {
	uint64_t index;
	bool in_kernel;
	bool is_caller; /* the frame has called another, and is not where the thread was stopped */
	bool is_return; /* and its address is that of the instruction after the call */
	bool has_started; /* the kernel's part of the stack, or the program's */
};

bool machine_next_frame(struct machine *machine, const struct record *sample, struct frames *frames,
			struct location *location);

/* The innermost function of the source at the walk's latest frame, or NULL. */
const struct source_frame *frames_source(const struct frames *frames, struct location location);

#endif
