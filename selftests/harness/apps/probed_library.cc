// SPDX-License-Identifier: GPL-2.0
/* libprobed.so, the shared library of probed.c. */
#include "probed.h"

namespace shop
{
PROBED void pay(bool throws)
{
	mark("pay");
	if (throws)
		throw 1;
}

PROBED void order(bool throws)
{
	pay(throws);
	mark("paid");
}
} // namespace shop

PROBED void catch_thrown(bool throws)
{
	try {
		shop::order(throws);
	} catch (int) {
		mark("caught");
	}
	__asm__ volatile("");
}

extern "C" PROBED int library_tail(void)
{
	mark("library");
	return 1;
}

/* Another object could interpose the callee, so this jumps through the PLT. */
PROBED int library_entry(void)
{
	return library_tail();
}
