/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzzers share. */
#ifndef SELFTESTS_FUZZ_FUZZER_H
#define SELFTESTS_FUZZ_FUZZER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/diagnostic.h"
#include "harness/require.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Drops the queued messages, and returns whether there were any. */
static inline bool messages_drop(void)
{
	bool were_any = false;

	for (struct diagnostic *line; (line = diagnostic_take()); g_free(line))
		were_any = true;
	return were_any;
}

#endif
