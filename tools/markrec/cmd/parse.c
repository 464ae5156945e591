// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "cmd/parse.h"

/* Short enough to add to any time. */
#define MAX_DURATION_HOURS 1000000
#define NSEC_PER_HOUR (3600 * NSEC_PER_SEC)

/* Nine decimals, so that a fraction of a gibibyte cannot overflow. */
#define MAX_DENOMINATOR 1000000000

int option_refuse(const char *verb, int result, char *const *argv)
{
	const char *word = argv[optind - 1];

	if (result == ':')
		note("%s needs a value", word);
	else if (optopt && !g_str_has_prefix(word, "--"))
		note("%s has no option -%c", verb, optopt);
	else
		note("%s has no option %s", verb, word);
	suggest("markrec %s --help", verb);
	return -EINVAL;
}

/* A number such as 1.5 is 1 and 5 tenths. */
struct number {
	uint64_t whole;
	uint64_t numerator;
	uint64_t denominator;
};

/* Returns the suffix in lower case, for g_free(), or NULL if no positive number comes before it. */
static char *split_number(const char *text, struct number *number)
{
	char *end = (char *)text + strspn(text, " \t");
	const bool is_hex = !g_ascii_strncasecmp(end, "0x", 2);

	*number = (struct number){ .denominator = 1 };
	/* Overflow gives the largest value, which every caller refuses. */
	if (g_ascii_isdigit(*end))
		number->whole = g_ascii_strtoull(end, &end, is_hex ? 16 : 10);
	if (!is_hex && *end == '.' && g_ascii_isdigit(end[1])) {
		for (end++; g_ascii_isdigit(*end) && number->denominator < MAX_DENOMINATOR; end++) {
			number->numerator = number->numerator * 10 + (uint64_t)(*end - '0');
			number->denominator *= 10;
		}
	}
	return number->whole || number->numerator ? g_strstrip(g_ascii_strdown(end, -1)) : NULL;
}

/* Rounds a fraction up. Returns UINT64_MAX on overflow. */
static uint64_t number_times(const struct number *number, uint64_t scale)
{
	const uint64_t part =
		(number->numerator * scale + number->denominator - 1) / number->denominator;

	return number->whole > (UINT64_MAX - part) / scale ? UINT64_MAX :
							     number->whole * scale + part;
}

/* Returns base to the power that k, m or g stands for, or 0. */
static uint64_t prefix_scale(char letter, uint64_t base)
{
	switch (letter) {
	case 'k':
		return base;
	case 'm':
		return base * base;
	case 'g':
		return base * base * base;
	default:
		return 0;
	}
}

int option_count(const char *option, const char *text, uint64_t max, uint64_t *value)
{
	struct number number;
	g_autofree char *suffix = split_number(text, &number);
	uint64_t scale = 0;

	if (suffix && strlen(suffix) <= 1)
		scale = *suffix ? prefix_scale(*suffix, 1000) : 1;
	if (!scale || number.numerator * scale % number.denominator ||
	    number_times(&number, scale) > max)
		return fail(-EINVAL, "%s needs a whole number from 1 to %" PRIu64 ", not '%s'",
			    option, max, text);

	*value = number_times(&number, scale);
	return 0;
}

/* pidof separates ids by spaces, and pgrep by newlines. */
int option_ids(const char *option, const char *text, uint32_t min, uint32_t max, GArray **ids)
{
	g_auto(GStrv) words = g_strsplit_set(text, ", \t\r\n", 0);
	bool valid = true;

	if (!*ids)
		*ids = array_of(uint32_t);
	for (char **word = words; *word && valid; word++) {
		guint64 id;

		if (g_ascii_string_to_unsigned(*word, 10, min, max, &id, NULL))
			g_array_append_vals(*ids, &(uint32_t){ (uint32_t)id }, 1);
		else
			valid = !**word;
	}
	if (valid && (*ids)->len)
		return 0;
	return fail(-EINVAL, "%s needs ids such as 1234 or 1234,5678, not '%s'", option, text);
}

static uint64_t size_scale(const char *suffix, size_t unit)
{
	if (!*suffix)
		return unit;
	if (!strcmp(suffix, "b") || !strcmp(suffix, "byte") || !strcmp(suffix, "bytes"))
		return 1;
	if (suffix[1] && strcmp(suffix + 1, "b") != 0 && strcmp(suffix + 1, "i") != 0 &&
	    strcmp(suffix + 1, "ib") != 0)
		return 0;
	return prefix_scale(*suffix, 1024);
}

int option_size(const char *option, const char *text, size_t unit, size_t max, size_t *size)
{
	struct number number;
	g_autofree char *suffix = split_number(text, &number);
	const uint64_t scale = suffix ? size_scale(suffix, unit) : 0;

	/* A fraction of a byte or a page means that the unit was forgotten. */
	if (!scale || (number.denominator > 1 && (scale == 1 || !*suffix)))
		return fail(-EINVAL, "%s needs %sa size such as 512K or 16M, not '%s'", option,
			    unit > 1 ? "a number of pages, or " : "", text);
	if (number_times(&number, scale) > max)
		return fail(-E2BIG, "%s %s is above the limit of %zu MiB", option, text, max >> 20);

	*size = number_times(&number, scale);
	return 0;
}

/* Returns the nanoseconds in a unit, or 0. */
static uint64_t duration_scale(const char *unit)
{
	static const struct {
		const char *names;
		uint64_t ns;
	} units[] = {
		{ "ns nsec nsecs nanosecond nanoseconds", 1 },
		{ "us usec usecs microsecond microseconds \u00b5s \u03bcs", NSEC_PER_USEC },
		{ "ms msec msecs millisecond milliseconds", NSEC_PER_MSEC },
		{ "s sec secs second seconds", NSEC_PER_SEC },
		{ "m min mins minute minutes", 60 * NSEC_PER_SEC },
		{ "h hr hrs hour hours", NSEC_PER_HOUR },
		{ "d day days", 24 * NSEC_PER_HOUR },
		{ "w week weeks", 7 * (24 * NSEC_PER_HOUR) },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		g_auto(GStrv) names = g_strsplit(units[i].names, " ", 0);

		if (g_strv_contains((const char *const *)names, unit))
			return units[i].ns;
	}
	return 0;
}

/* Takes a number and its unit off the text. Returns the nanoseconds, or a negative number. */
static double take_duration(const char **text, uint64_t default_unit_ns)
{
	const size_t digits = strspn(*text, G_CSET_DIGITS ".");
	g_autofree char *number = g_strndup(*text, digits);
	const size_t letters = strcspn(*text + digits, G_CSET_DIGITS ".");
	g_autofree char *unit = g_strstrip(g_strndup(*text + digits, letters));
	const uint64_t scale = letters ? duration_scale(unit) : default_unit_ns;
	char *end;
	const double value = g_ascii_strtod(number, &end);

	*text += digits + letters;
	return digits && !*end && scale ? value * (double)scale : -1;
}

int option_duration(const char *option, const char *text, uint64_t default_unit_ns, uint64_t *ns)
{
	g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
	const char *rest = lower;
	double value = take_duration(&rest, default_unit_ns);

	/* In "1h30m" every part needs its unit. */
	while (*rest && value >= 0) {
		const double part = take_duration(&rest, 0);

		value = part < 0 ? part : value + part;
	}
	if (value < 0)
		return fail(-EINVAL,
			    "%s needs a time%s, such as 250us, 5ms, 1.5s or 2min, not '%s'", option,
			    default_unit_ns ? "" : " with its unit", text);
	if (value > (double)(MAX_DURATION_HOURS * NSEC_PER_HOUR))
		return fail(-E2BIG, "%s %s is above the limit of %d hours", option, text,
			    MAX_DURATION_HOURS);

	*ns = (uint64_t)llround(value);
	return 0;
}
