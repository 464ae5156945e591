/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a line of text read as itself in GitHub-flavoured Markdown. */
#ifndef MARKREC_OUTPUT_TABLE_MARKDOWN_TEXT_H
#define MARKREC_OUTPUT_TABLE_MARKDOWN_TEXT_H

/* Takes what escape_text() gave. Returns a string for g_free(), whose pipes a table must escape. */
char *markdown_text(const char *text);

#endif
