/* SPDX-License-Identifier: GPL-2.0 */
/* The tables from which the page draws heat maps, histograms, gauges and flame graphs. */
#ifndef MARKREC_OUTPUT_PAGE_DRAWINGS_H
#define MARKREC_OUTPUT_PAGE_DRAWINGS_H

#include "analysis/plot/flame.h"
#include "analysis/plot/levels.h"
#include "output/table/document.h"

/* The maps share their threshold. Each is a series, numbered from 0. */
void heat_maps_put(struct document *document, const struct heat_map *const *maps,
		   unsigned int count, bool has_times);

/* The time axis, where records were lost on it, and the gauges. */
void levels_put(struct document *document, const struct levels *levels,
		const struct prescan *prescan);

void flame_put(struct document *document, struct flame *flame, bool takes_decreases);

#endif
