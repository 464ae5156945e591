// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "output/style.h"

/* By the convention of NO_COLOR, an empty value counts as unset. */
static bool wants_style(int fd)
{
	const char *no_color = g_getenv("NO_COLOR");

	return !(no_color && *no_color) && g_strcmp0(g_getenv("TERM"), "dumb") != 0 && isatty(fd);
}

void style_set(struct sink *sink, enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "\033[0m",    [STYLE_TITLE] = "\033[1m", [STYLE_GOOD] = "\033[32m",
		[STYLE_WARNING] = "\033[33m", [STYLE_BAD] = "\033[31m",
	};

	if (wants_style(sink->fd))
		sink_string(sink, codes[style]);
}
