/* SPDX-License-Identifier: GPL-2.0 */
/* Checks a recording of apps/spinner: each sample must be in the function that its thread last marked. */
#ifndef SELFTESTS_ORDERING_H
#define SELFTESTS_ORDERING_H

struct ordering {
	unsigned int markers;
	unsigned int samples[2]; /* in spin_a() and spin_b() */
	unsigned int misplaced;
	unsigned int threads;
	unsigned int migrations;
};

/* Both read perf.data, and count only the samples of that event. */
struct ordering ordering_by_markrec(const char *event);
struct ordering ordering_by_perf(const char *event);

#define EXPECT_ORDERED(found, expected_markers)            \
	do {                                               \
		const struct ordering seen = found;        \
		EXPECT_EQ(expected_markers, seen.markers); \
		EXPECT_EQ(0, seen.misplaced);              \
		EXPECT_LE(30, seen.samples[0]);            \
		EXPECT_LE(30, seen.samples[1]);            \
		EXPECT_EQ(4, seen.threads);                \
		EXPECT_LE(20, seen.migrations);            \
	} while (0)

#endif
