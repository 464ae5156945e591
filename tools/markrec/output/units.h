/* SPDX-License-Identifier: GPL-2.0 */
/* Formats numbers for people, with units and three significant digits. */
#ifndef MARKREC_OUTPUT_UNITS_H
#define MARKREC_OUTPUT_UNITS_H

#include <glib.h>
#include <stdint.h>

/* Returned by value, so that a call can stand in an argument list. */
struct number_text {
	char text[48];
};

struct number_text units_printf(const char *fmt, ...) G_GNUC_PRINTF(1, 2);
struct number_text units_time(double ns); /* 1.25 ms */
struct number_text units_count(uint64_t count); /* 12,500 */
struct number_text units_real(double number); /* 1.25, or 12,500 */
struct number_text units_share(double share); /* 12%, or 0.3% */
struct number_text units_signed(struct number_text number);

#endif
