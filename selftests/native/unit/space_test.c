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

#define SPACES 6

TEST(a_fork_shares_its_parents_mappings_and_none_of_its_changes)
{
	/* The offsets tell the mappings apart. */
	struct dso *dso = (struct dso *)"never looked into";

	for (int seed = 0; seed < 100; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		uint64_t model[SPACES][ADDRESSES] = {};
		struct maps *spaces[SPACES];

		for (int i = 0; i < SPACES; i++)
			spaces[i] = maps_new(NULL);
		for (int step = 1; step < 100; step++) {
			const int one = g_rand_int_range(random, 0, SPACES);
			const int parent = g_rand_int_range(random, 0, 4 * SPACES);
			const int start = g_rand_int_range(random, 0, ADDRESSES - 8);
			const int size = g_rand_int_range(random, 0, 9);

			if (parent < SPACES && parent != one) {
				maps_free(spaces[one]);
				spaces[one] = maps_new(spaces[parent]);
				memcpy(model[one], model[parent], sizeof(model[one]));
			}
			maps_insert(spaces[one], start, size, dso, 1000 * step);
			for (int i = 0; i < size; i++)
				model[one][start + i] = 1000 * step + i;

			for (int i = 0; i < SPACES * ADDRESSES; i++) {
				uint64_t offset = 0;

				maps_dso(spaces[i / ADDRESSES], i % ADDRESSES, &offset);
				ASSERT_EQ(model[i / ADDRESSES][i % ADDRESSES], offset)
				TH_LOG("seed %d", seed);
			}
		}
		for (int i = 0; i < SPACES; i++)
			maps_free(spaces[i]);
	}
}

TEST_HARNESS_MAIN
