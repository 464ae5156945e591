// SPDX-License-Identifier: GPL-2.0
/* Seeded properties of the escaping of text. */
#include <glib.h>

#include "base/escape.h"
#include "harness/test.h"

static GString *random_text(GRand *random)
{
	GString *text = g_string_new(NULL);

	for (int left = g_rand_int_range(random, 0, 20); left; left--) {
		if (g_rand_boolean(random))
			g_string_append_c(text, g_rand_int(random));
		else
			g_string_append_unichar(
				text,
				g_rand_int_range(random, 0, 1 << g_rand_int_range(random, 7, 22)));
	}
	return text;
}

static GString *unescape(const char *escaped)
{
	GString *text = g_string_new(NULL);
	unsigned int byte;

	for (const char *at = escaped; *at; at++) {
		if (*at != '\\') {
			g_string_append_c(text, *at);
		} else if (*++at == 'x') {
			REQUIRE(sscanf(at + 1, "%2x", &byte) == 1);
			g_string_append_c(text, byte);
			at += 2;
		} else {
			g_string_append(text, g_strcompress(g_strndup(at - 1, 2)));
		}
	}
	return text;
}

TEST(any_bytes_become_one_safe_line_and_can_be_recovered)
{
	GRand *random = g_rand_new_with_seed(1);

	for (int i = 0; i < 50000; i++) {
		const GString *text = random_text(random);
		char *escaped = g_malloc0(2 * ESCAPE_GROWTH * text->len + 1);

		ASSERT_GE(ESCAPE_GROWTH * text->len,
			  escape_text(escaped, text->str, text->len) - escaped);
		ASSERT_TRUE(g_utf8_validate(escaped, -1, NULL));
		for (const char *at = escaped; *at; at = g_utf8_next_char(at)) {
			const GUnicodeType type = g_unichar_type(g_utf8_get_char(at));

			ASSERT_NE(G_UNICODE_CONTROL, type);
			ASSERT_NE(G_UNICODE_LINE_SEPARATOR, type);
			ASSERT_NE(G_UNICODE_PARAGRAPH_SEPARATOR, type);
		}
		ASSERT_TRUE(g_string_equal(text, unescape(escaped)));
	}
}

TEST(ordinary_text_in_any_script_is_unchanged)
{
	const char *text =
		"GET /a?b=\"c\" caf\u00e9 \u8acb\u6c42 \u05d0 \U0001f469\u200d\U0001f4bb";

	EXPECT_STREQ(text, escape_string(text));
}

TEST_HARNESS_MAIN
