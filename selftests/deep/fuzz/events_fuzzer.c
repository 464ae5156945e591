// SPDX-License-Identifier: GPL-2.0
/* The input is the text of -e. $SYSFS_PATH has the PMUs and the tracepoints. */
#include "base/array.h"
#include "events/parse.h"
#include "deep/fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *list = g_strndup((const char *)data, size);
	g_autoptr(GArray) specs = event_specs_new();
	const int err = event_specs_parse(specs, list);

	REQUIRE(messages_drop() == (err < 0));
	REQUIRE(specs->len <= MAX_SAMPLED_EVENTS);
	array_for_each(const struct event_spec, spec, specs)
		REQUIRE(spec->name && (!spec->format || spec->attr.type == PERF_TYPE_TRACEPOINT));
	return 0;
}
