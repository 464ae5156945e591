// SPDX-License-Identifier: GPL-2.0
/* The templates of labels' texts. */
#include "analysis/literals.h"
#include "harness/test.h"

static const char *const examples[][2] = {
	{ "UPDATE t SET a = -12 WHERE id = 7", "UPDATE t SET a = ? WHERE id = ?" },
	{ "SET a = a + -12, b=-1, c = c-1, d = (d)-2", "SET a = a + ?, b=?, c = c-?, d = (d)-?" },
	{ "BETWEEN -1.5 AND +.25e-3 OR 1e9 OR 0x1F", "BETWEEN ? AND ? OR ? OR ?" },
	{ "a = 'it''s 5' AND b = '' AND c = '''' AND d", "a = ? AND b = ? AND c = ? AND d" },
	{ "a = E'it\\'' AND b = 'it\\'s' AND c = 'C:\\' AND x'1f'",
	  "a = ? AND b = ? AND c = ? AND ?" },
	{ "id IN (1) OR id IN ( 1, -2,3.5, 'x)' ) OR ARRAY[1,2]",
	  "id IN (?) OR id IN (?) OR ARRAY[?]" },
	{ "VALUES (1, 'a'), (2, 'b'),(3, 'c') RETURNING id", "VALUES (?) RETURNING id" },
	{ "VALUES (1, 2, now()), (3, 4, now()), (5, NULL)", "VALUES (?, ?, now()), (?, NULL)" },
	{ "SELECT a1.f0, $1, $23 FROM accounts2, log_2024_01 a1",
	  "SELECT a1.f0, $1, $23 FROM accounts2, log_2024_01 a1" },
	{ "FROM \"t 1\", \"2024\", \"it's\", `7` WHERE \"a\"\"5\" = 5",
	  "FROM \"t 1\", \"2024\", \"it's\", `7` WHERE \"a\"\"5\" = ?" },
	{ "\n  SELECT größe2\r\n\tFROM t\n", "SELECT größe2 FROM t" },
	{ "the user's 3 carts, the shop's 4, a 'stray 5",
	  "the user's ? carts, the shop's ?, a 'stray ?" },
	{ "GET /u/12/e29b8400-abcd-41d4-a716-446655440000/deadbeef01 in 5ms",
	  "GET /u/?/?/? in ?ms" },
	{ ")) f() ((", ")) f() ((" },
	{ "", "" },
};

static const char *template_text(struct intern_table *names, const char *text, size_t len,
				 bool is_cut)
{
	return template_of_label(names, intern_text(names, text, len), is_cut)->text;
}

TEST(literals_go_and_identifiers_stay)
{
	struct intern_table *names = intern_table_new();

	for (size_t i = 0; i < G_N_ELEMENTS(examples); i++)
		EXPECT_STREQ(examples[i][1],
			     template_text(names, examples[i][0], strlen(examples[i][0]), false));
	intern_table_free(names);
}

/* The first examples are SQL. In the later ones, a cut can turn a stray quote into a string. */
TEST(wherever_a_statement_is_cut_its_template_begins_the_whole_one)
{
	struct intern_table *names = intern_table_new();

	for (size_t i = 0; i < 11; i++) {
		for (size_t len = 0; len <= strlen(examples[i][0]); len++) {
			const char *start = template_text(names, examples[i][0], len, true);

			EXPECT_TRUE(g_str_has_prefix(examples[i][1], start))
			TH_LOG("%s gives %s at %zu", examples[i][0], start, len);
		}
		EXPECT_GT(
			strlen(template_text(names, examples[i][0], strlen(examples[i][0]), true)),
			strlen(examples[i][1]) / 3);
	}
	intern_table_free(names);
}

TEST(no_text_grows)
{
	static const char letters[] = "((([))],, ''\"\\?-.1eE$\n\0\xff";
	struct intern_table *names = intern_table_new();
	GRand *random = g_rand_new_with_seed(1);
	char text[PERFMARK_TEXT_MAX];

	for (int round = 0; round < 20000; round++) {
		const size_t len = round % 100 ? round % 40 : sizeof(text);

		for (size_t i = 0; i < len; i++)
			text[i] = letters[g_rand_int_range(random, 0,
							   round % 300 ? sizeof(letters) - 1 : 5)];
		ASSERT_LE(template_of_label(names, intern_text(names, text, len), round % 3)->len,
			  len);
	}
	g_rand_free(random);
	intern_table_free(names);
}

TEST_HARNESS_MAIN
