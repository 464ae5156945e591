/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers as people read them. */
#ifndef MARKREC_OUTPUT_UNITS_H
#define MARKREC_OUTPUT_UNITS_H

#include <stdint.h>

/* Returned by value, so that a call can stand in an argument list. */
struct figure {
	char text[48];
};

struct figure units_time(double ns); /* 1.25 ms */
struct figure units_count(uint64_t count); /* 12,500 */
struct figure units_real(double number); /* 1.25, or 12,500 */
struct figure units_share(double share); /* 12%, or 0.3% */
struct figure units_signed(struct figure figure);

#endif
