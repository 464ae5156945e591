/* SPDX-License-Identifier: GPL-2.0 */
/* Work whose samples can be counted: with "-e page-faults -c 1", each page touched is one. */
#ifndef SELFTESTS_PAGES_H
#define SELFTESTS_PAGES_H

#include <sys/mman.h>
#include <unistd.h>

#include "harness/require.h"
#include "harness/stream.h"

/* User mode only, since a guest takes seconds to list the kernel's symbols. */
#define FAULTS "-e page-faults:u -c 1"
#define PAGES 100

/* Defines a function that touches PAGES new pages. */
#define DEFINE_TOUCH(name)                                                        \
	static __attribute__((noinline, no_icf, unused)) void name(void)          \
	{                                                                         \
		const size_t page = (size_t)getpagesize();                        \
		char *memory = pages_map();                                       \
		for (size_t i = 0; i < PAGES; i++)                                \
			__atomic_store_n(&memory[i * page], 1, __ATOMIC_RELAXED); \
		pages_unmap(memory);                                              \
	}

char *pages_map(void);
void pages_unmap(char *memory);

/* How many calls of that function were sampled. It requires that none was sampled in part. */
unsigned int touches_in(const char *script_output, const char *function);

/* Takes orders from the FIFO "orders", a letter a line, and answers each on the FIFO "done". */
void orders_serve(void (*obey)(char order));

/*
 * For a script: "order X" returns once the servant has obeyed, and "tell COMMAND" once the recorder
 * has acknowledged, which it adds to the file "acks".
 */
#define CONVERSATION                                                          \
	"rm -f orders done ctl ack acks; mkfifo -m 666 orders done ctl ack\n" \
	"exec {orders}<>orders {done}<>done {ack}<>ack\n"                     \
	"order() { echo $1 >&$orders; read -u $done; }\n"                     \
	"tell() { echo \"$*\" >ctl; read -u $ack -d '' word; echo -n \"$word\" >>acks; }\n"

#endif
