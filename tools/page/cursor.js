// SPDX-License-Identifier: GPL-2.0
// Lets the pointer or the arrow keys pick one column of a chart, and says what is in it.
import { html, svg } from "./dom.js";

/**
 * @typedef {object} ChartColumn
 * @property {number} left
 * @property {number} right
 * @property {() => string} describe
 */

/**
 * @param {string} label
 * @param {{width: number, height: number, top: number, bottom: number}} frame
 * @param {ChartColumn[]} columns From left to right.
 * @param {Content[]} drawing
 */
export function chartWithCursor(label, frame, columns, ...drawing) {
	const cursor = svg("rect", { class: "cursor", y: frame.top, height: frame.bottom - frame.top });
	const { width, height } = frame;
	const name = `${label}. The arrow keys read it out.`;
	const chart = svg(
		"svg",
		{ width, height, tabindex: 0, role: "img", "aria-label": name },
		cursor,
		drawing,
	);
	const readout = html("p", { class: "readout", "aria-live": "polite" });
	let at = -1;

	/** @param {number} index */
	const move = (index) => {
		at = Math.max(0, Math.min(index, columns.length - 1));
		cursor.setAttribute("x", String(columns[at].left));
		cursor.setAttribute("width", String(columns[at].right - columns[at].left));
		readout.textContent = columns[at].describe();
	};
	chart.addEventListener("pointermove", (event) => {
		const x = event.clientX - chart.getBoundingClientRect().left;
		move(columns.findLastIndex((column) => column.left <= x));
	});
	chart.addEventListener("keydown", (event) => {
		const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: Infinity }[event.key];
		if (to === undefined) return;
		event.preventDefault();
		move(to);
	});
	return [chart, readout];
}
