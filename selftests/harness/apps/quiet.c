// SPDX-License-Identifier: GPL-2.0
/* Uses the whole API with nobody listening, in the subset that is both C99 and C++. */
#include <errno.h>
#include <perfmark.h>
#include <stdio.h>

static int evaluated;

static const char *text(void)
{
	evaluated++;
	return "text";
}

static __attribute__((format(printf, 1, 2))) int forward(const char *fmt, ...)
{
	va_list args;
	int err;

	va_start(args, fmt);
	err = perf_marker_vprintf(fmt, args);
	va_end(args);
	return err;
}

static int call_everything(void)
{
	int formatted = 0;

	PERF_MARKER_SCOPE(text(), 1);
	PERF_MARKER_SCOPE("a literal", 1);
	perf_marker(1, NULL);
	perf_marker_context(0);
	perf_marker_printf("no arguments");
	return perf_marker_enabled() || perf_marker_printf("%s%n", text(), &formatted) ||
	       forward("%s%n", text(), &formatted) || perf_marker(1, text()) ||
	       perf_marker_write(1, text(), 4) || perf_marker_gauge(text(), -1) ||
	       perf_marker_begin(text(), 1) || perf_marker_label(text(), "value") ||
	       perf_marker_label_u64(text(), 1) || perf_marker_end(text()) ||
	       perf_marker_span(text(), 1, 2, 3) || perf_marker_async_begin(text(), 1) ||
	       perf_marker_async_end(text(), 1) || formatted;
}

int main(void)
{
	errno = EXDEV;
	if (call_everything() || evaluated != 13 || errno != EXDEV)
		return 1;
	return puts("done") < 0;
}
