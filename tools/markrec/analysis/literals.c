// SPDX-License-Identifier: GPL-2.0
#include "analysis/literals.h"

/* A word that starts with a letter is an identifier, such as a1, unless it is this long. */
#define MIN_HEX_ID 8
#define UUID_LEN 36

/* Brackets that are nested deeper are copied as they are. */
#define MAX_BRACKETS 32

/* A text on its way to its template, which is never longer. */
struct scan {
	const char *text;
	size_t len;
	size_t at;
	bool is_cut;
	size_t size;
	unsigned int depth;
	size_t brackets[MAX_BRACKETS]; /* where the open ones are in the template */
	char out[PERFMARK_TEXT_MAX];
};

static void scan_start(struct scan *scan, const char *text, size_t len, bool is_cut)
{
	scan->text = text;
	scan->len = MIN(len, PERFMARK_TEXT_MAX);
	scan->at = 0;
	scan->is_cut = is_cut;
	scan->size = 0;
	scan->depth = 0;
}

static const struct name *scan_finish(const struct scan *scan, struct intern_table *names)
{
	return intern_text(names, scan->size ? scan->out : "", scan->size);
}

/* Counts from the present place, and gives NUL outside the text. */
static char peek(const struct scan *scan, size_t offset)
{
	return (char)(scan->at + offset < scan->len ? scan->text[scan->at + offset] : '\0');
}

static char previous(const struct scan *scan)
{
	return (char)(scan->at ? scan->text[scan->at - 1] : '\0');
}

static void replace(struct scan *scan, size_t len, char placeholder)
{
	scan->out[scan->size++] = placeholder;
	scan->at += len;
}

static void copy(struct scan *scan, size_t len)
{
	while (len--)
		replace(scan, 1, peek(scan, 0));
}

static size_t skip_digits(const struct scan *scan, size_t offset)
{
	while (g_ascii_isdigit(peek(scan, offset)))
		offset++;
	return offset;
}

/* Returns the length of a word that is all a hexadecimal number with some digit in it, or 0. */
static size_t hex_word(const struct scan *scan)
{
	size_t len =
		scan->len - scan->at > 2 && peek(scan, 0) == '0' && peek(scan, 1) == 'x' ? 2 : 0;
	bool has_digit = len;

	for (; g_ascii_isxdigit(peek(scan, len)); len++)
		has_digit |= g_ascii_isdigit(peek(scan, len));
	return has_digit && !g_ascii_isalnum(peek(scan, len)) ? len : 0;
}

const struct name *template_of(struct intern_table *names, const struct marker *marker)
{
	struct scan scan;

	for (scan_start(&scan, marker->text, marker->text_len, false); scan.at < scan.len;) {
		const size_t number =
			skip_digits(&scan, g_ascii_isalnum(previous(&scan)) ? 0 : hex_word(&scan));

		if (number)
			replace(&scan, number, '#');
		else
			copy(&scan, 1);
	}
	return scan_finish(&scan, names);
}

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static bool is_in_word(char c)
{
	return g_ascii_isalnum(c) || c == '_' || c == '$' || c & 0x80;
}

static size_t uuid(const struct scan *scan)
{
	char text[UUID_LEN + 1] = {};

	if (peek(scan, 8) != '-' || !peek(scan, UUID_LEN - 1))
		return 0;
	memcpy(text, scan->text + scan->at, UUID_LEN);
	return g_uuid_string_is_valid(text) ? UUID_LEN : 0;
}

/* After an operand, a minus subtracts and a point qualifies. */
static size_t decimal(const struct scan *scan)
{
	const bool follows_operand =
		is_in_word(previous(scan)) || is_one_of(previous(scan), ")]'\"");
	const size_t sign = !follows_operand && is_one_of(peek(scan, 0), "+-");
	size_t len = skip_digits(scan, sign), exponent;

	if (peek(scan, len) == '.' && g_ascii_isdigit(peek(scan, len + 1)) &&
	    (len || !follows_operand))
		len = skip_digits(scan, len + 1);
	if (len == sign)
		return 0;
	exponent = len + 1 + is_one_of(peek(scan, len + 1), "+-");
	if (is_one_of(peek(scan, len), "eE") && g_ascii_isdigit(peek(scan, exponent)))
		return skip_digits(scan, exponent);
	return len;
}

static size_t number(const struct scan *scan)
{
	const size_t hex = hex_word(scan), plain = decimal(scan);
	const bool is_hex = !is_in_word(peek(scan, hex)) && (plain || hex >= MIN_HEX_ID);

	return uuid(scan) ?: MAX(plain, is_hex ? hex : 0);
}

/*
 * Returns the length up to the closing quote, or 0 if a whole text has none. A backslash escapes in
 * E'...' and in MySQL, but not in 'C:\', which no letter can follow.
 */
static size_t quoted(const struct scan *scan, size_t opening, bool has_escapes)
{
	const size_t rest = scan->len - scan->at;
	const char quote = peek(scan, opening);

	for (size_t i = opening + 1; i < rest; i++) {
		const char c = peek(scan, i);

		if ((c == '\\' && (has_escapes || is_in_word(peek(scan, i + 2)))) ||
		    (c == quote && peek(scan, i + 1) == quote))
			i++;
		else if (c == quote)
			return i + 1;
	}
	return scan->is_cut ? rest : 0;
}

/* An apostrophe after a word, as in "user's", opens no string. */
static size_t string(const struct scan *scan)
{
	const size_t prefix = is_one_of(peek(scan, 0), "BbEeNnXx");

	if (peek(scan, prefix) != '\'' || is_in_word(previous(scan)))
		return 0;
	return quoted(scan, prefix, is_one_of(peek(scan, 0), "Ee"));
}

static size_t identifier(const struct scan *scan)
{
	size_t len = 0;

	if (is_one_of(peek(scan, 0), "\"`"))
		return quoted(scan, 0, false);
	while (is_in_word(peek(scan, len)))
		len++;
	return len;
}

/* If a comma parts the bracket there from a closing one, returns the place after that one; or 0. */
static size_t end_of_row_before(const struct scan *scan, size_t bracket)
{
	size_t at = bracket;

	while (at && is_one_of(scan->out[at - 1], ", "))
		at--;
	return at && is_one_of(scan->out[at - 1], ")]") &&
			       memchr(scan->out + at, ',', bracket - at) ?
		       at :
		       0;
}

/* A list of literals becomes one literal, and a row that repeats the one before is dropped. */
static void close_bracket(struct scan *scan, size_t bracket)
{
	const size_t before = end_of_row_before(scan, bracket);
	size_t at = bracket + 1, row;

	while (at < scan->size && is_one_of(scan->out[at], "?, "))
		at++;
	if (at == scan->size && memchr(scan->out + bracket, '?', at - bracket)) {
		scan->out[bracket + 1] = '?';
		scan->size = bracket + 2;
	}
	copy(scan, 1);
	row = scan->size - bracket;
	if (before >= row && !memcmp(scan->out + before - row, scan->out + bracket, row))
		scan->size = before;
}

static void take_punctuation(struct scan *scan)
{
	const char c = peek(scan, 0);

	if (is_one_of(c, "([") && scan->depth++ < MAX_BRACKETS)
		scan->brackets[scan->depth - 1] = scan->size;
	if (is_one_of(c, ")]") && scan->depth && --scan->depth < MAX_BRACKETS)
		close_bracket(scan, scan->brackets[scan->depth]);
	else if (!g_ascii_isspace(c))
		copy(scan, 1);
	else if (scan->size && scan->out[scan->size - 1] != ' ')
		replace(scan, 1, ' ');
	else
		scan->at++;
}

/* Takes back what the lost part of the text could have changed: an open row, list or literal. */
static void drop_unfinished(struct scan *scan)
{
	for (unsigned int i = MIN(scan->depth, MAX_BRACKETS); i-- > 0;)
		scan->size = end_of_row_before(scan, scan->brackets[i]) ?: scan->size;
	while (scan->size && is_one_of(scan->out[scan->size - 1], "?, +-.(["))
		scan->size--;
}

const struct name *template_of_label(struct intern_table *names, const struct name *text,
				     bool is_cut)
{
	struct scan scan;

	scan_start(&scan, text->text, text->len, is_cut);
	/* The last word may be the start of a literal, such as 1e or E. */
	while (is_cut && scan.len &&
	       (is_in_word(scan.text[scan.len - 1]) || is_one_of(scan.text[scan.len - 1], "+-.")))
		scan.len--;

	while (scan.at < scan.len) {
		size_t len = number(&scan) ?: string(&scan);

		if (len) {
			replace(&scan, len, '?');
			continue;
		}
		len = identifier(&scan);
		if (len)
			copy(&scan, len);
		else
			take_punctuation(&scan);
	}
	if (is_cut)
		drop_unfinished(&scan);
	scan.size -= scan.size && scan.out[scan.size - 1] == ' ';
	return scan_finish(&scan, names);
}
