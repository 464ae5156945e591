/* SPDX-License-Identifier: GPL-2.0 */
/* A recording in other tools' formats. With a name, only what lies inside those spans. */
#ifndef MARKREC_OUTPUT_EXPORT_EXPORT_H
#define MARKREC_OUTPUT_EXPORT_EXPORT_H

#include "analysis/trace.h"
#include "output/sink.h"

int export_firefox(struct sink *sink, struct trace *trace, const struct name *span);
int export_chrome(struct sink *sink, struct trace *trace, const struct name *span);
int export_folded(struct sink *sink, struct trace *trace, const struct name *span);

#endif
