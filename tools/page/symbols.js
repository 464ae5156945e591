// SPDX-License-Identifier: GPL-2.0
// Each cause has a shape as well as a colour.
import { svg } from "./dom.js";

/** The causes from this rank on share one series. */
export const OTHER_CAUSES = 7;

/** The corners of each series' shape, around 0,0 and with a radius of about 1. */
const SHAPES = [
	Array.from({ length: 16 }, (_, i) => [
		Math.sin((i * Math.PI) / 8),
		Math.cos((i * Math.PI) / 8),
	]).flat(),
	[0, -1.2, 1.15, 0.9, -1.15, 0.9],
	[-0.9, -0.9, 0.9, -0.9, 0.9, 0.9, -0.9, 0.9],
	[0, -1.25, 1.1, 0, 0, 1.25, -1.1, 0],
	[0, 1.2, -1.15, -0.9, 1.15, -0.9],
	[-1.1, -1.1, 0, -0.3, 1.1, -1.1, 1.1, 1.1, 0, 0.3, -1.1, 1.1],
	[-1.1, -0.45, 1.1, -0.45, 1.1, 0.45, -1.1, 0.45],
];

/**
 * @param {number} series
 * @param {number} x
 * @param {number} y
 * @param {number} radius
 */
export function symbolPath(series, x, y, radius) {
	const places = SHAPES[series - 1].map((at, i) => ((i % 2 ? y : x) + at * radius).toFixed(1));
	return `M${places.join(" ")}z`;
}

/** @param {number} rank */
export function seriesOf(rank) {
	return Math.min(rank, OTHER_CAUSES);
}

/** @param {number} series */
export function seriesName(series) {
	return series === OTHER_CAUSES ? "other slow" : series ? `cause ${series}` : "normal";
}

/** @param {number} series */
export function symbol(series) {
	return svg(
		"svg",
		{ class: `symbol series-${series}`, viewBox: "0 0 16 16", "aria-hidden": true },
		svg("path", { d: symbolPath(series, 8, 8, 6) }),
	);
}
