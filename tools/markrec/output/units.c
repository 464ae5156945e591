// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <math.h>

#include "output/units.h"

struct number_text units_printf(const char *fmt, ...)
{
	struct number_text result;
	va_list args;

	va_start(args, fmt);
	g_vsnprintf(result.text, sizeof(result.text), fmt, args);
	va_end(args);
	return result;
}

/* Returns the decimals that give three significant digits. */
static int decimals(double number)
{
	return fabs(number) < 9.995 ? 2 : fabs(number) < 99.95;
}

struct number_text units_time(double ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	if (fabs(ns) < 0.5)
		return units_printf("0");
	for (; fabs(ns) >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		ns /= 1000;
	return units_printf("%.*f %s", unit ? decimals(ns) : 0, ns, units[unit]);
}

struct number_text units_count(uint64_t count)
{
	const struct number_text digits = units_printf("%" PRIu64, count);
	struct number_text result = {};
	char *to = result.text;

	for (size_t i = 0, len = strlen(digits.text); i < len; i++) {
		if (i && (len - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits.text[i];
	}
	return result;
}

struct number_text units_real(double number)
{
	const double size = fabs(number);

	if (size >= 0x1p63)
		return units_printf("%.3g", number);
	if (size < 99.95 && size != floor(size))
		return units_printf("%.*f", decimals(number), number);
	return units_printf("%s%s", number < 0 ? "-" : "",
			    units_count((uint64_t)llround(size)).text);
}

struct number_text units_share(double share)
{
	if (isinf(share))
		return units_printf("inf");
	return units_printf("%.*f%%", share != 0 && fabs(share) < 0.0995, share * 100);
}

struct number_text units_signed(struct number_text number)
{
	if (number.text[0] == '-' || !strcmp(number.text, "0"))
		return number;
	return units_printf("+%s", number.text);
}
