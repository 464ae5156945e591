/* SPDX-License-Identifier: GPL-2.0 */
/* What JSON and JSON Lines share. */
#ifndef MARKREC_OUTPUT_TABLE_JSON_H
#define MARKREC_OUTPUT_TABLE_JSON_H

#include "output/json.h"
#include "output/table/table.h"

/* Writes a row as fields of an object that is open. */
void json_put_cells(struct json_writer *out, const struct table *table, unsigned int row);

#endif
