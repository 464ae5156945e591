// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/stats.h"
#include "base/array.h"

#define BISECTIONS 60

/* Moves the values below the bound to the front, without a branch, and returns their number. */
static size_t partition(uint64_t *values, size_t count, uint64_t bound)
{
	size_t below = 0;

	for (size_t at = 0; at < count; at++) {
		const uint64_t value = values[at];

		values[at] = values[below];
		values[below] = value;
		below += value < bound;
	}
	return below;
}

/* Quickselect, since a sort would not be linear. */
static uint64_t select_nth(uint64_t *values, size_t count, size_t nth)
{
	while (count > 1) {
		const uint64_t pivot = values[g_random_int() % count];
		size_t below = partition(values, count, pivot);

		if (nth < below) {
			count = below;
			continue;
		}
		below += partition(values + below, count - below, pivot + 1);
		if (nth < below || pivot == UINT64_MAX)
			return pivot;
		values += below;
		count -= below;
		nth -= below;
	}
	return values[0];
}

uint64_t stats_percentile(GArray *values, double percent)
{
	/* The small term keeps 99.9% of 1,000 from rounding up to the 1,000th. */
	const double rank = ceil(percent * values->len / 100 - 1e-7);

	return select_nth(array_at(uint64_t, values, 0), values->len,
			  (size_t)CLAMP(rank, 1, values->len) - 1);
}

double stats_neg_log_p(double n, double seen, double expected)
{
	if (seen <= expected)
		return 0;
	if (seen >= 1)
		return -n * log(expected);
	return n * (seen * log(seen / expected) + (1 - seen) * log((1 - seen) / (1 - expected)));
}

/* With t = sqrt(freedom) tan(angle), the share is a finite series (Abramowitz and Stegun, 26.7). */
static double student_share(unsigned int freedom, double angle)
{
	const unsigned int odd = freedom % 2;
	double term = odd ? cos(angle) : 1, sum = 0;

	for (unsigned int power = odd; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cos(angle) * cos(angle) * (power + 1) / (power + 2);
	}
	return odd ? (angle + sin(angle) * sum) / G_PI_2 : sin(angle) * sum;
}

/* The t within which a share `confidence` of Student's distribution lies, on either side of 0. */
static double stats_student(unsigned int freedom, double confidence)
{
	double low = 0, high = G_PI_2;

	for (int i = 0; i < BISECTIONS; i++) {
		const double middle = (low + high) / 2;

		if (student_share(freedom, middle) < confidence)
			low = middle;
		else
			high = middle;
	}
	return sqrt(freedom) * tan(low);
}

double stats_mean(const GArray *values)
{
	double sum = 0;

	array_for_each(const double, value, values)
		sum += *value;
	return sum / values->len;
}

static double variance_of_mean(const GArray *values)
{
	const double mean = stats_mean(values);
	double sum = 0;

	array_for_each(const double, value, values)
		sum += (*value - mean) * (*value - mean);
	return sum / (values->len - 1) / values->len;
}

struct interval stats_difference(const GArray *a, const GArray *b, double confidence)
{
	const double of_a = variance_of_mean(a), of_b = variance_of_mean(b), both = of_a + of_b;
	const double middle = stats_mean(b) - stats_mean(a);
	double freedom, reach;

	if (both <= 0)
		return (struct interval){ middle, middle, middle };

	/* Rounding the degrees of freedom down only widens the interval. */
	freedom = both * both / (of_a * of_a / (a->len - 1) + of_b * of_b / (b->len - 1));
	reach = stats_student((unsigned int)MAX(freedom + 1e-9, 1), confidence) * sqrt(both);
	return (struct interval){ middle - reach, middle, middle + reach };
}
