// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <inttypes.h>
#include <math.h>

#include "output/units.h"

static struct figure G_GNUC_PRINTF(1, 2) figure_of(const char *fmt, ...)
{
	struct figure figure;
	va_list args;

	va_start(args, fmt);
	g_vsnprintf(figure.text, sizeof(figure.text), fmt, args);
	va_end(args);
	return figure;
}

/* For three significant digits. */
static int decimals(double number)
{
	return fabs(number) < 9.995 ? 2 : fabs(number) < 99.95;
}

struct figure units_time(double ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	if (fabs(ns) < 0.5)
		return figure_of("0");
	for (; fabs(ns) >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		ns /= 1000;
	return figure_of("%.*f %s", unit ? decimals(ns) : 0, ns, units[unit]);
}

struct figure units_count(uint64_t count)
{
	const struct figure digits = figure_of("%" PRIu64, count);
	struct figure figure = {};
	char *to = figure.text;

	for (size_t i = 0, len = strlen(digits.text); i < len; i++) {
		if (i && (len - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits.text[i];
	}
	return figure;
}

struct figure units_real(double number)
{
	const double size = fabs(number);

	if (size >= 0x1p63)
		return figure_of("%.3g", number);
	if (size < 99.95 && size != floor(size))
		return figure_of("%.*f", decimals(number), number);
	return figure_of("%s%s", number < 0 ? "-" : "", units_count((uint64_t)llround(size)).text);
}

struct figure units_share(double share)
{
	if (isinf(share))
		return figure_of("inf");
	return figure_of("%.*f%%", share != 0 && fabs(share) < 0.0995, share * 100);
}

struct figure units_signed(struct figure figure)
{
	return figure.text[0] == '-' || !strcmp(figure.text, "0") ? figure :
								    figure_of("+%s", figure.text);
}
