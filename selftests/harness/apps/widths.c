// SPDX-License-Identifier: GPL-2.0
/* Makes every kind of marker with values that 32 bits cannot hold. It is built for both widths. */
#include <inttypes.h>
#include <perfmark.h>

#include "spin.h"

#define WIDE UINT64_C(0xfedcba9876543210)

DEFINE_SPIN(spin_inside)

int main(void)
{
	int err = perf_marker_begin("request", WIDE);

	err |= perf_marker_printf("%" PRIx64 " %lld %s %.1f", WIDE, -(1LL << 40), "text", 0.25);
	err |= perf_marker_printf("%5000d", 1);
	err |= perf_marker_gauge("depth", INT64_MIN);
	err |= perf_marker_label("key", "text");
	err |= perf_marker_label_u64("rows", WIDE);
	err |= perf_marker_span("queued", WIDE, UINT64_C(5000000000), UINT64_C(6000000001));
	err |= perf_marker_async_begin("job", WIDE);
	perf_marker_context(WIDE);
	spin_inside(100000);
	err |= perf_marker_context(0) != WIDE;
	err |= perf_marker_async_end("job", WIDE);
	return err || perf_marker_end("request");
}
