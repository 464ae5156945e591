// SPDX-License-Identifier: GPL-2.0
// Durations over time, with the gauges beneath them on the same axis.
import {
	durationRange,
	linearScale,
	linearTicks,
	logScale,
	logTicks,
	rectanglePath,
	xAxis,
	yAxis,
} from "./axes.js";
import { chartWithCursor } from "./cursor.js";
import { isTailSampled } from "./data.js";
import { fitted, svg } from "./dom.js";
import { seriesName, symbolPath } from "./symbols.js";
import { count, moment, roundCount, roundTime } from "./units.js";

/** @import { Scale } from "./axes.js" */
/** @import { Section } from "./data.js" */

const HEAT = { left: 54, right: 16, top: 8, bottom: 208, gauge: 54, shades: 5 };

/** @typedef {Bin & {cells: number[]}} HeatRow */

/**
 * The shade follows the logarithm of the count, so that a single instance still shows.
 * @param {HeatRow[]} rows
 * @param {Scale} x Takes a column.
 * @param {Scale} y
 */
function heatCells(rows, x, y) {
	const most = Math.max(2, ...rows.map((row) => Math.max(...row.cells)));
	const paths = Array.from({ length: HEAT.shades }, () => "");
	for (const { cells, low_ns, high_ns } of rows) {
		for (const [column, number] of cells.entries()) {
			if (!number) continue;
			const shade = Math.round((Math.log(number) / Math.log(most)) * (HEAT.shades - 1));
			paths[shade] += rectanglePath(x(column), y(high_ns), x(1) - x(0), y(low_ns) - y(high_ns));
		}
	}
	return paths.map((d, shade) =>
		svg("path", { class: "heat", d, opacity: 0.2 + (0.8 * shade) / (HEAT.shades - 1) }),
	);
}

/**
 * The first cause is drawn last, on top.
 * @param {HeatRow[]} rows
 * @param {Scale} x
 * @param {Scale} y
 */
function slowMarks(rows, x, y) {
	const marks = rows.reduce((sum, row) => sum + row.cells.filter(Boolean).length, 0);
	const radius = marks > 150 ? 2.5 : 4.5;
	return rows.toReversed().map(({ series, cells, low_ns, high_ns }) => {
		const middle = y(Math.sqrt(low_ns * high_ns));
		const shapes = cells.map((number, i) =>
			number ? symbolPath(series, x(i + 0.5), middle, radius) : "",
		);
		return svg("path", { class: `mark series-${series}`, d: shapes.join("") });
	});
}

/**
 * A gauge keeps its level until it is set again, which a tail-sampled recording need not show.
 * @param {Section} gauge
 * @param {number} columns
 * @param {boolean} hasGaps
 */
function gaugeRanges(gauge, columns, hasGaps) {
	const levels = new Map(gauge.rows("levels").map((level) => [level.column, level]));
	/** @type {Maybe<number>} */
	let held = null;
	const ranges = Array.from({ length: columns }, (_, column) => {
		const level = levels.get(column);
		const values = [held, level?.min, level?.max].filter((value) => typeof value === "number");
		held = hasGaps ? null : (level?.last ?? held);
		return values.length ? [Math.min(...values), Math.max(...values)] : null;
	});
	return { name: gauge.only("gauge").name, ranges };
}

/**
 * @param {ReturnType<typeof gaugeRanges>} gauge
 * @param {Scale} x
 * @param {number} bottom
 */
function gaugeBand({ name, ranges }, x, bottom) {
	const values = ranges.flatMap((range) => range ?? []);
	const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
	const top = bottom - HEAT.gauge + 24;
	const y = linearScale(low, high, bottom, top);
	// Two areas from 0, one to each end of the range, so the part that it never left is darker.
	const areas = [0, 1].map((end) =>
		ranges.map((range, i) =>
			range ? rectanglePath(x(i), y(0), x(1) - x(0), y(range[end]) - y(0)) : "",
		),
	);
	return [
		yAxis([...new Set([low, high])], y, roundCount, x(0), x(ranges.length)),
		svg("text", { class: "strong", x: x(0), y: top - 6 }, name),
		areas.map((area) => svg("path", { class: "gauge", d: area.join("") })),
	];
}

/**
 * @param {HeatRow[]} rows
 * @param {ReturnType<typeof gaugeRanges>[]} gauges
 * @param {number} column
 */
function describeColumn(rows, gauges, column) {
	const totals = new Map([[0, 0]]);
	for (const { series, cells } of rows)
		if (cells[column]) totals.set(series, (totals.get(series) ?? 0) + cells[column]);
	const levels = gauges.flatMap(({ name, ranges }) =>
		ranges[column] ? `${name} ${[...new Set(ranges[column])].map(count).join(" to ")}` : [],
	);
	return [
		...[...totals].map(([series, total]) => `${seriesName(series)}: ${count(total)}`),
		...levels,
	];
}

/**
 * @param {Section} report
 * @param {Bin[]} bins
 * @param {Maybe<number>} threshold
 */
export function heatMap(report, bins, threshold) {
	const axis = report.only("axis");
	const rows = bins.map((bin) => ({ ...bin, cells: (bin.counts ?? "").split(",").map(Number) }));
	const gauges = report
		.sections("gauge")
		.map((gauge) => gaugeRanges(gauge, axis.columns, isTailSampled(report)));
	const losses = report.rows("losses").map((loss) => loss.column);
	const [low, high] = durationRange(bins, threshold);
	const y = logScale(low, high, HEAT.bottom, HEAT.top);
	const bottom = HEAT.bottom + gauges.length * HEAT.gauge;
	const [start, end] = [axis.offset_ns, axis.offset_ns + axis.length_ns];
	const timeOf = linearScale(0, axis.columns, start, end);
	/** @param {number} ns */
	const place = (ns) => moment(ns, axis.length_ns / axis.columns);

	return fitted((width) => {
		const right = width - HEAT.right;
		const x = linearScale(0, axis.columns, HEAT.left, right);
		const columns = Array.from({ length: axis.columns }, (_, i) => ({
			left: x(i),
			right: x(i + 1),
			describe: () =>
				[
					`From ${place(timeOf(i))}`,
					...describeColumn(rows, gauges, i),
					...(losses.includes(i) ? ["records were lost"] : []),
				].join(" · "),
		}));
		return chartWithCursor(
			"A heat map of durations over time",
			{ width, height: bottom + 24, top: HEAT.top, bottom },
			columns,
			yAxis(logTicks(low, high, 7), y, roundTime, HEAT.left, right),
			heatCells(
				rows.filter((row) => !row.series),
				x,
				y,
			),
			losses.map((i) =>
				svg("path", { class: "loss", d: `M${x(i + 0.5)} ${HEAT.top}V${HEAT.bottom}` }),
			),
			threshold !== null &&
				threshold > 0 && [
					svg("path", { class: "threshold", d: `M${HEAT.left} ${y(threshold)}H${right}` }),
				],
			slowMarks(
				rows.filter((row) => row.series),
				x,
				y,
			),
			gauges.map((gauge, i) => gaugeBand(gauge, x, HEAT.bottom + (i + 1) * HEAT.gauge)),
			svg("path", { class: "axis", d: `M${HEAT.left} ${bottom}H${right}` }),
			xAxis(
				linearTicks(start, end, width / 110),
				linearScale(start, end, HEAT.left, right),
				place,
				bottom,
			),
		);
	});
}
