/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where to put uprobes. Nothing here needs privilege, or changes anything.
 *
 * In: a command or running processes, and the name of a function or of a USDT probe.
 * Out: the instructions to probe, as offsets into ELF files, and how to fetch their arguments.
 * Called by: record/probes/, and cmd/list.c.
 *
 * Each error has a diagnostic, with the nearest name that would work if there is one.
 */
#ifndef MARKREC_SYMBOLS_SITES_SITES_H
#define MARKREC_SYMBOLS_SITES_SITES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* An open ELF file. A file that several paths or processes lead to is one binary. */
struct binary;

/* The binaries in which names are looked for. It owns them, and all the results below. */
struct binaries;

#define SITES_MAX_FUNCTIONS 1000 /* that one glob matches */
#define SITES_MAX_PER_FUNCTION 256
#define SITES_MAX_TAIL_CALL_DEPTH 4

/*
 * The program that execvp() would run, or a script's interpreter, and the libraries that it needs.
 * Returns NULL on an error.
 */
struct binaries *binaries_of_command(const char *command);

/* The code that these processes (pid_t) have mapped, as seen from their own roots. */
struct binaries *binaries_of_processes(const GArray *pids);
void binaries_free(struct binaries *binaries);

/* The path is for messages. Only the descriptor is sure to lead to the file. */
const char *binary_path(const struct binary *binary);
int binary_fd(const struct binary *binary);

/* Where one instruction has several roles, they take effect in this order. */
enum site_role {
	SITE_FALL_THROUGH, /* follows a conditional SITE_TAIL_CALL, which was therefore not taken */
	SITE_POINT, /* a USDT probe */
	SITE_ENTRY,
	SITE_TAIL_ENTRY, /* of a function that it reaches by tail calls */
	SITE_TAIL_CALL, /* a direct jump to a function that is followed, or to this one's entry */
	SITE_MAY_LEAVE, /* an indirect jump without a frame: a tail call, or else a switch */
	SITE_LEAVE, /* an unconditional direct jump to code that cannot be followed */
	SITE_RETURN, /* in the function itself, or in its cold part */
	SITE_TAIL_RETURN, /* in a function that it reaches by tail calls */
};

struct site {
	enum site_role role;
	uint64_t offset; /* in the file */
	uint64_t target; /* a SITE_TAIL_CALL's: the file offset of the entry that it leads to */
	uint64_t semaphore; /* a SITE_POINT's: a file offset, or 0 */
	const char *arguments; /* a SITE_POINT's, as its note has them */
};

/* A function, or the sites of one USDT probe. */
struct probe_target {
	const char
		*name; /* demangled, without parameters; or a USDT probe's, without its provider */
	struct binary *binary;
	GArray *sites; /* struct site; a function's entry comes first */
	bool has_changed_arguments; /* a compiler's clone, which need not follow the ABI */
};

/*
 * Both append a const struct probe_target * for each match: at least one, or they fail. The file is
 * NULL, a path, or the name of one of the binaries. Without with_exits, only the entry is given.
 */
int sites_find_functions(struct binaries *binaries, const char *name, const char *file,
			 bool with_exits, GPtrArray *targets);
int sites_find_usdt(struct binaries *binaries, const char *provider_and_name, const char *file,
		    GPtrArray *targets);

/* An integer or a pointer that a uprobe can read. */
struct fetch {
	char expression[64]; /* tracefs's, without a type: %di, -8(%bp), $stack1, \5 or @+0x4010 */
	uint8_t size; /* in bytes: 1, 2, 4 or 8 */
	bool is_signed;
};

/* The index counts from 0: a function's integer arguments at its entry, or a USDT probe's. */
int fetch_argument(const struct probe_target *target, const struct site *site, unsigned int index,
		   struct fetch *fetch);

/* A global variable of the target's binary. */
int fetch_variable(const struct probe_target *target, const struct site *site, const char *name,
		   struct fetch *fetch);

/* The return address is there at an entry, a tail call and a return. */
struct fetch fetch_stack_pointer(const struct binary *binary);
struct fetch fetch_return_address(const struct binary *binary);
struct fetch fetch_return_value(const struct binary *binary);

/* One line of "markrec list". */
struct listed_probe {
	const char *name; /* as sites_find_functions() or sites_find_usdt() takes it */
	const char *file; /* likewise */
	const char *remark; /* what else to know, or "" */
};

typedef void (*listed_probe_fn)(void *context, const struct listed_probe *probe);

/* Both go binary by binary, and by name within each. */
int sites_list_functions(struct binaries *binaries, const char *glob, listed_probe_fn take,
			 void *context);
int sites_list_usdt(struct binaries *binaries, const char *glob, listed_probe_fn take,
		    void *context);

#endif
