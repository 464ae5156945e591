// SPDX-License-Identifier: GPL-2.0
/* The input is the text of --span, and then of --mark. */
#include "base/array.h"
#include "deep/fuzz/fuzzer.h"
#include "record/probes/spec.h"

static void check(const struct probe_spec *spec)
{
	const bool is_pair = spec->shape == SHAPE_PAIR;
	unsigned int ids = 0;

	REQUIRE(*spec->points[SIDE_BEGIN].name && is_pair == !!spec->points[SIDE_END].name);
	REQUIRE(spec->name ? *spec->name : !is_pair);
	array_for_each(const struct probe_arg, arg, spec->args) {
		REQUIRE(*arg->key && strlen(arg->key) <= MAX_PROBE_NAME && *arg->source);
		REQUIRE(!arg->is_text || arg->use == ARG_LABEL);
		REQUIRE(arg->size <= sizeof(uint64_t));
		ids += arg->use == ARG_ID;
	}
	REQUIRE(ids == (spec->is_async ? 1U + is_pair : 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);

	for (int is_mark = 0; is_mark < 2; is_mark++) {
		g_autoptr(GPtrArray) specs = NULL;
		const int err = probe_specs_add(&specs, text, is_mark);

		REQUIRE(messages_drop() == (err < 0));
		if (!err)
			check(specs->pdata[0]);
	}
	return 0;
}
