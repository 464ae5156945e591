/* SPDX-License-Identifier: GPL-2.0 */
/* DSOs: the programs, libraries, kernel and modules of a recording. Symbols load on first use. */
#ifndef MARKREC_SYMBOLS_DSO_H
#define MARKREC_SYMBOLS_DSO_H

#include "perfdata/decode.h"
#include "symbols/jitdump.h"
#include "symbols/packed.h"

struct dso;
struct dsos;

struct dsos *dsos_new(const struct header *header);
void dsos_free(struct dsos *dsos);

/* Adds the result of each later lookup to log, until a call with NULL. There is only ever one log. */
void dsos_log_lookups(struct dsos *dsos, struct packed *log);

/* Returns the DSO that a RECORD_MMAP maps, and the mapping's offset into it. */
struct dso *dsos_get(struct dsos *dsos, const struct record *mmap, uint64_t *offset);

/* The time of the record whose addresses are looked up next. A JIT's code changes with it. */
void dsos_set_time(struct dsos *dsos, uint64_t time);

const char *dso_name(const struct dso *dso);

/* Gives no name rather than a wrong one, and notes once why a DSO has no symbols. */
const struct symbol *dso_symbol(struct dso *dso, uint64_t offset);

/* Returns the innermost function of the source at an offset inside the symbol, or NULL. */
const struct source_frame *dso_frames(struct dso *dso, const struct symbol *symbol,
				      uint64_t offset);

/* Whether it is a JIT's code, named by a jitdump file or by a map. */
bool dso_is_generated(const struct dso *dso);

/* For a jitdump file, whose offsets are addresses: the code that is there now, or NULL. */
const struct jit_code *dso_jit_code(struct dso *dso, uint64_t offset);

/* Returns a descriptor of the DSO's ELF file, or an error if no file matches the recording. */
int dso_open(struct dso *dso);

#endif
