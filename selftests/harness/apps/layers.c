// SPDX-License-Identifier: GPL-2.0
/* Built without frame pointers. It is busy under libc's qsort(), and in functions with mangled names. */
#include <stdlib.h>

#include "spin.h"

/* shop::Basket<int>::total(int), and shop::price::total as Rust spells it in two ways. */
DEFINE_SPIN(_ZN4shop6BasketIiE5totalEi)
DEFINE_SPIN(_ZN4shop5price5total17h0123456789abcdefE)
DEFINE_SPIN(_RNvNtCs1234_4shop5stock5count)

static int slow_compare(const void *a, const void *b)
{
	_ZN4shop6BasketIiE5totalEi(150000);
	_ZN4shop5price5total17h0123456789abcdefE(150000);
	_RNvNtCs1234_4shop5stock5count(150000);
	return *(const int *)a - *(const int *)b;
}

static __attribute__((noinline)) int sort_two(int first)
{
	int pair[] = { first, 0 };

	qsort(pair, 2, sizeof(*pair), slow_compare);
	return pair[0];
}

int main(int argc, char **argv __attribute__((unused)))
{
	return sort_two(argc) != 0;
}
