/* SPDX-License-Identifier: GPL-2.0 */
/* What JSON, JSON Lines and the HTML page's data share. */
#ifndef MARKREC_OUTPUT_TABLE_JSON_H
#define MARKREC_OUTPUT_TABLE_JSON_H

#include "output/json.h"
#include "output/table/table.h"

void json_put_cell(struct json_writer *out, const struct cell *cell);

/* Writes a row as fields of an object that is open. */
void json_put_cells(struct json_writer *out, const struct table *table, unsigned int row);

#endif
