/* SPDX-License-Identifier: GPL-2.0 */
/* The kselftest harness, with the time that an emulated guest needs and a few checks on text. */
#ifndef SELFTESTS_TEST_H
#define SELFTESTS_TEST_H

#include <kselftest_harness.h>

#include "harness/require.h"

/* This serves a program that is run by hand. Under tap-run, the watchdog's deadline comes first. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 900

#define EXPECT_CONTAINS(text, part) \
	EXPECT_NE(NULL, strstr(text, part)) TH_LOG("no '%s' in: %.2000s", part, text)

#define EXPECT_LACKS(text, part) \
	EXPECT_EQ(NULL, strstr(text, part)) TH_LOG("'%s' is in: %.2000s", part, text)

#define EXPECT_STATUS(expected, result) \
	EXPECT_EQ(expected, (result).status) TH_LOG("its errors: %.2000s", (result).err)

#endif
