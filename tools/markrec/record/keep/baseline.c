// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "base/array.h"
#include "record/keep/baseline.h"

/* The share starts high, so that a short run has some, and then falls. */
#define FIRST_NORMAL 20.0
#define HIGHEST_SHARE 0.25
#define LOWEST_SHARE 0.001

#define NEVER 1e18

/* The distance between successes of independent draws is geometric. */
static void choose_next(struct baseline *baseline, uint32_t index)
{
	const struct keep_rule *rule = array_at(struct keep_rule, baseline->rules, index);
	const double falling = FIRST_NORMAL / (double)(rule->normal - baseline->earlier[index] + 1);
	const double share =
		baseline->share > 0 ? baseline->share : CLAMP(falling, LOWEST_SHARE, HIGHEST_SHARE);
	const double distance =
		share < 1 ? log1p(-g_rand_double(baseline->random)) / log1p(-share) : 0;

	baseline->until_draw[index] = (uint64_t)MIN(distance, NEVER);
}

void baseline_restart(struct baseline *baseline)
{
	for (uint32_t i = 0; i < baseline->rules->len; i++) {
		baseline->earlier[i] = array_at(struct keep_rule, baseline->rules, i)->normal;
		choose_next(baseline, i);
	}
}

void baseline_init(struct baseline *baseline, GArray *rules, double share)
{
	*baseline = (struct baseline){ rules, share, g_rand_new_with_seed(g_random_int()),
				       g_new(uint64_t, rules->len), g_new(uint64_t, rules->len) };
	baseline_restart(baseline);
}

void baseline_release(struct baseline *baseline)
{
	g_rand_free(baseline->random);
	g_free(baseline->until_draw);
	g_free(baseline->earlier);
}

bool baseline_draw(struct baseline *baseline, uint32_t rule)
{
	if (baseline_pass_over(baseline, rule))
		return false;
	choose_next(baseline, rule);
	return true;
}
