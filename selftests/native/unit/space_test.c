// SPDX-License-Identifier: GPL-2.0
/* Address spaces against a plain model: a table with an entry for every address. */
#include "symbols/maps.h"
#include "harness/test.h"

#define ADDRESSES 64

TEST(a_mapping_replaces_just_what_it_covers)
{
	struct dsos *dsos = dsos_new(header_new());

	for (int seed = 0; seed < 300; seed++) {
		GRand *random = g_rand_new_with_seed(seed);
		struct location model[ADDRESSES] = {};
		struct maps *maps = maps_new(NULL);

		for (int step = 0; step < 20; step++) {
			const int start = g_rand_int_range(random, 0, ADDRESSES);
			const int size = g_rand_int_range(random, 0, ADDRESSES - start + 1);
			const struct record record = {
				.mmap = { .path = g_strdup_printf("[%d]", step),
					  .offset = 1000 * step },
			};
			uint64_t offset;
			struct dso *dso = dsos_get(dsos, &record, &offset);

			maps_insert(maps, start, size, dso, offset);
			for (int i = 0; i < size; i++)
				model[start + i] =
					(struct location){ .dso = dso, .offset = offset + i };

			for (int i = 0; i < ADDRESSES; i++) {
				const struct location found = maps_locate(maps, i);

				ASSERT_EQ(model[i].dso, found.dso) TH_LOG("seed %d", seed);
				ASSERT_EQ(model[i].dso ? model[i].offset : i, found.offset);
			}
		}
		maps_free(maps);
	}
}

TEST_HARNESS_MAIN
