/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MARKREC_ANALYSIS_STATS_H
#define MARKREC_ANALYSIS_STATS_H

#include <glib.h>
#include <stdint.h>

/* The nearest-rank percentile of a GArray of uint64_t, which it reorders and must not be empty. */
uint64_t stats_percentile(GArray *values, double percent);

/*
 * A lower bound on -ln of the chance that n independent values from 0 to 1, whose expectation is
 * at most `expected`, have a mean of `seen` or more (Hoeffding, 1963).
 */
double stats_neg_log_p(double n, double seen, double expected);

struct interval {
	double low;
	double middle;
	double high;
};

/* The mean of b less that of a, with Welch's interval. Each is a GArray of two or more doubles. */
struct interval stats_difference(const GArray *a, const GArray *b, double confidence);

double stats_mean(const GArray *values);

#endif
