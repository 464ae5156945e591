// SPDX-License-Identifier: GPL-2.0
/* Time ordering against a plain model: a stable sort of the whole file. */
#include <linux/perf_event.h>

#include "perfdata/ordered.h"
#include "harness/test.h"

#define RINGS 4
#define MAX_RECORDS 2000

struct item {
	struct perf_event_header header;
	uint64_t time;
	uint64_t position;
};

static struct decoder *item_decoder(void)
{
	struct header *header = header_new();

	header_add_event(header, &(struct perf_event_attr){ .sample_type = PERF_SAMPLE_TIME }, "");
	return decoder_new(header);
}

static int item_compare(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return a->time != b->time ? (a->time > b->time) - (a->time < b->time) :
				    (int)(a->position - b->position);
}

static void take_released(struct ordered *order, GArray *output)
{
	const uint8_t *record;

	while ((record = ordered_next(order)))
		g_array_append_vals(output, record, 1);
}

/* Each ring gives a block of records that are mostly rising, and none older than the floor. */
static uint64_t add_round(struct ordered *order, GRand *random, uint64_t floor, GArray *file)
{
	uint64_t newest = 0;

	for (int ring = 0; ring < RINGS; ring++) {
		const int count = g_rand_int_range(random, 0, 12);
		struct item *items = g_new(struct item, count);
		GBytes *block = g_bytes_new_take(items, count * sizeof(*items));
		uint64_t time = floor;

		for (int i = 0; i < count; i++) {
			time = (g_rand_int(random) % 8 ? time : floor) +
			       g_rand_int_range(random, 0, 5);
			items[i] = (struct item){ { PERF_RECORD_SAMPLE, 0, sizeof(*items) },
						  time,
						  file->len };
			newest = MAX(newest, time);
			g_array_append_val(file, items[i]);
			ordered_add(order, block, (uint8_t *)&items[i]);
		}
		g_bytes_unref(block);
	}
	ordered_end_round(order);
	return newest;
}

TEST(the_order_equals_a_stable_sort_and_only_two_rounds_are_held)
{
	for (int seed = 0; seed < 300; seed++) {
		GArray *file = g_array_new(FALSE, FALSE, sizeof(struct item));
		GArray *output = g_array_new(FALSE, FALSE, sizeof(struct item));
		struct ordered *order = ordered_new(item_decoder());
		GRand *random = g_rand_new_with_seed(seed);
		uint64_t floor = 0, last_newest = 0;

		while (file->len < MAX_RECORDS) {
			const unsigned int before = file->len;
			const uint64_t newest = add_round(order, random, floor, file);

			floor = MAX(floor, last_newest);
			last_newest = newest;
			take_released(order, output);
			ASSERT_LE(before, output->len) TH_LOG("seed %d", seed);
		}
		ordered_end(order);
		take_released(order, output);
		ordered_free(order);

		g_array_sort(file, item_compare);
		ASSERT_EQ(file->len, output->len) TH_LOG("seed %d", seed);
		ASSERT_EQ(0, memcmp(file->data, output->data, file->len * sizeof(struct item)))
		TH_LOG("seed %d", seed);
	}
}

TEST_HARNESS_MAIN
