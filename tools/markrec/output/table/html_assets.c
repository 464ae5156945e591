// SPDX-License-Identifier: GPL-2.0
#include "output/table/html_assets.h"

/* The assembler finds the files through the build's include path. */
#define EMBED(symbol, file)                                                               \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol \
		": .incbin \"" file "\"\n.byte 0\n.popsection")

EMBED(page_style, "page.css");
EMBED(page_script, "page.js");
