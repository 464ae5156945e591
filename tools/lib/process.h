/* SPDX-License-Identifier: MIT */
/* What the library knows about its own process. Calls clobber errno. */
#ifndef PERFMARK_LIB_PROCESS_H
#define PERFMARK_LIB_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "compiler.h"

/* In memory that any kind of fork wipes, since a child must not write to its parent's rings. */
struct process {
	uint32_t generation; /* 0 until it is needed; then different from every ancestor's */
	pid_t pid; /* 0 after a fork that ran no atfork handler */
};

extern struct process *perfmark_process HIDDEN;

/* Sets perfmark_process, or returns a negative errno. */
int perfmark_process_init(void);

uint32_t perfmark_process_generation(void);

/* Call in a child of fork(). It makes no system call. */
void perfmark_process_forked(void);

/* Returns the tid, or -ECHILD in a child of vfork(), whose ring its parent would go on using. */
pid_t perfmark_process_tid(void);

/* Returns CONTROL_UNKNOWN_FILTERS without /proc. */
uint32_t perfmark_process_seccomp_filters(void);

bool perfmark_process_is_in_namespace(uint64_t pid_namespace);

/* Returns how many forks lie between this process and the nearest of those, or -1. */
int perfmark_process_distance(const int32_t *ancestors, uint32_t count);

/* Returns the bytes of address space that are in use, or 0 without /proc. */
uint64_t perfmark_process_size(void);

/* Whether the program's own file has a dynamic symbol of that name. It takes the loader's lock. */
bool perfmark_process_imports(const char *name);

#endif
