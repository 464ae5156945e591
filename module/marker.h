/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_MARKER_H
#define PERFMARK_MARKER_H

struct perfmark_marker;

int perfmark_marker_emit(const struct perfmark_marker *marker);

#endif
