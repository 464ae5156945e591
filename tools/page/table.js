// SPDX-License-Identifier: GPL-2.0
import { html } from "./dom.js";
import { count } from "./units.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Content} cell
 * @property {boolean} [isText] It is aligned to the left, and may wrap.
 */

/**
 * A column without any content is left out. In a narrow window the table scrolls by itself.
 * @template Row
 * @param {string} label
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export function dataTable(label, columns, rows) {
	const used = columns
		.map((column) => ({ ...column, cells: rows.map(column.cell) }))
		.filter((column) => column.cells.some(Boolean));
	/** @param {{isText?: boolean}} column */
	const kind = (column) => (column.isText ? "text" : null);
	const head = used.map((column) =>
		html("th", { scope: "col", class: kind(column) }, column.title),
	);
	const body = rows.map((_, i) =>
		html(
			"tr",
			{},
			used.map((column) => html("td", { class: kind(column) }, column.cells[i])),
		),
	);
	return html(
		"div",
		{ class: "scroll", role: "region", "aria-label": label, tabindex: 0 },
		html("table", {}, html("thead", {}, html("tr", {}, head)), html("tbody", {}, body)),
	);
}

/**
 * @param {RawTable | undefined} table
 * @returns {Content}
 */
export function cutShort(table) {
	if (!table || table.length === table.rows.length) return null;
	const text = `The page has room for only the first ${count(table.rows.length)} of the report's ${count(table.length)} rows. JSON and CSV have all.`;
	return html("p", { class: "hint" }, text);
}
