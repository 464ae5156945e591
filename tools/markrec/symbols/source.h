/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of the source code that an address is in, from a file's DWARF. */
#ifndef MARKREC_SYMBOLS_SOURCE_H
#define MARKREC_SYMBOLS_SOURCE_H

#include "symbols/symtab.h"

/* A DSO has one for all the copies of a function, inlined or not. */
struct source_function {
	const char *name;
	unsigned int line; /* of its definition, or 0 */
	const char *file; /* read it with source_function_file() */
	void *die; /* private to source.c: where to find the file, until that is done; or NULL */
};

/* Packed files have these numbers. */
enum frame_kind {
	FRAME_CALLED, /* the function that the symbol names, and always the outermost frame */
	FRAME_INLINED,
	FRAME_TRIVIAL, /* inlined as a few instructions, without a loop */
	FRAME_LIBRARY, /* inlined from the language's standard library, or made by the compiler */
};

struct source_frame {
	struct source_function *function;
	const struct source_frame *caller; /* NULL for FRAME_CALLED */
	enum frame_kind kind;
};

struct source;

/* Takes the descriptor. Returns NULL if neither the file nor a separate debug file has DWARF. */
struct source *source_open(int fd, const char *path);
void source_free(struct source *source);

/* Returns the innermost frame at a file offset inside the symbol, or NULL. */
const struct source_frame *source_frames(struct source *source, const struct symbol *symbol,
					 uint64_t offset);

/* Returns NULL if it is not known. The first call for a compilation unit reads its line table. */
const char *source_function_file(struct source_function *function);

#endif
