/* SPDX-License-Identifier: GPL-2.0 */
/* The style and the script of tools/page, as strings. */
#ifndef MARKREC_OUTPUT_TABLE_HTML_ASSETS_H
#define MARKREC_OUTPUT_TABLE_HTML_ASSETS_H

extern const char page_style[] __attribute__((visibility("hidden")));
extern const char page_script[] __attribute__((visibility("hidden")));

#endif
