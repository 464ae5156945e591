// SPDX-License-Identifier: GPL-2.0
// How many instances took how long, with durations on a logarithmic scale.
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
import { fitted, svg } from "./dom.js";
import { seriesName, symbolPath } from "./symbols.js";
import { count, roundCount, roundTime, share, time } from "./units.js";

/** @import { Scale } from "./axes.js" */

const BARS = { left: 46, right: 20, top: 8, bottom: 208 };

/**
 * Returns the bins of all series that cover each range of durations, the shortest first.
 * @param {Bin[]} bins
 */
function byDuration(bins) {
	return [...Map.groupBy(bins, (bin) => bin.low_ns).values()].sort(
		(a, b) => a[0].low_ns - b[0].low_ns,
	);
}

/**
 * @param {Bin[]} bins
 * @param {Maybe<number>} threshold
 * @param {(bin: Bin) => string} describe
 * @param {(x: Scale, right: number) => Content} draw
 */
function durationChart(bins, threshold, describe, draw) {
	const [low, high] = durationRange(bins, threshold);
	return fitted((width) => {
		const right = width - BARS.right;
		const x = logScale(low, high, BARS.left, right);
		const columns = byDuration(bins).map((same) => ({
			left: x(same[0].low_ns),
			right: x(same[0].high_ns),
			describe: () =>
				[`${time(same[0].low_ns)} to ${time(same[0].high_ns)}`, ...same.map(describe)].join(" · "),
		}));
		return chartWithCursor(
			"A histogram of durations",
			{ ...BARS, width, height: BARS.bottom + 24 },
			columns,
			draw(x, right),
			svg("path", { class: "axis", d: `M${BARS.left} ${BARS.bottom}H${right}` }),
			xAxis(logTicks(low, high, Math.floor(width / 70)), x, roundTime, BARS.bottom),
		);
	});
}

/**
 * On a logarithmic scale bars cannot be stacked, so those of one duration stand side by side.
 * @param {Bin[]} bins
 * @param {Scale} x
 * @param {Scale} y
 */
function slowBars(bins, x, y) {
	const bySeries = Map.groupBy(bins, (bin) => bin.series);
	const peaks = [...bySeries.values()].map((all) =>
		all.reduce((a, b) => (b.count > a.count ? b : a)),
	);
	return byDuration(bins).map((same) => {
		const left = x(same[0].low_ns);
		const width = (x(same[0].high_ns) - left) / same.length;
		// Symbols that would cover each other are piled up.
		const top = y(Math.max(...same.map((bin) => bin.count)));
		const marked = same.filter((bin) => bin.series && peaks.includes(bin));
		return [
			same.map((bin, i) => {
				const d = rectanglePath(
					left + i * width,
					y(bin.count),
					width * 0.9,
					BARS.bottom - y(bin.count),
				);
				return svg("path", { class: `bar series-${bin.series}`, d });
			}),
			marked.map(({ series }, i) => {
				const d = symbolPath(series, left + (width * same.length) / 2, top - 9 - 12 * i, 4.5);
				return svg("path", { class: `mark series-${series}`, d });
			}),
		];
	});
}

/**
 * The counts are on a logarithmic scale too, or the tail would not show.
 * @param {Bin[]} bins
 * @param {Maybe<number>} threshold
 */
export function slowHistogram(bins, threshold) {
	const most = 3 * Math.max(4, ...bins.map((bin) => bin.count));
	const y = logScale(0.5, most, BARS.bottom, BARS.top);
	const ticks = Array.from({ length: Math.log10(most) + 1 }, (_, i) => 10 ** i);
	return durationChart(
		bins,
		threshold,
		(bin) => `${seriesName(bin.series)}: ${count(bin.count)}`,
		(x, right) => [
			yAxis(ticks, y, roundCount, BARS.left, right),
			slowBars(bins, x, y),
			threshold !== null &&
				threshold > 0 &&
				svg("path", { class: "threshold", d: `M${x(threshold)} ${BARS.top}V${BARS.bottom}` }),
		],
	);
}

/**
 * Each side's bars are shares of its own instances, since the sides may have different counts.
 * @param {Bin[]} bins
 */
export function sidesHistogram(bins) {
	const sides = ["old", "new"];
	const totals = sides.map((_, side) =>
		bins.reduce((sum, bin) => sum + (bin.series === side ? bin.count : 0), 0),
	);
	/** @param {Bin} bin */
	const shareOf = (bin) => bin.count / totals[bin.series];
	const most = 1.05 * Math.max(...bins.map(shareOf));
	const y = linearScale(0, most, BARS.bottom, BARS.top);
	/**
	 * @param {Bin[]} own
	 * @param {Scale} x
	 */
	const outline = (own, x) =>
		own.map((bin, i) => {
			const start = own[i - 1]?.high_ns === bin.low_ns ? "" : `M${x(bin.low_ns)} ${BARS.bottom}`;
			const end = own[i + 1]?.low_ns === bin.high_ns ? "" : `V${BARS.bottom}`;
			// A bin with a few of many instances stays visible.
			return `${start}V${Math.min(y(shareOf(bin)), BARS.bottom - 2)}H${x(bin.high_ns)}${end}`;
		});
	return durationChart(
		bins,
		null,
		(bin) => `${sides[bin.series]}: ${count(bin.count)} (${share(shareOf(bin))})`,
		(x, right) => [
			yAxis(linearTicks(0, most, 5), y, (tick) => share(tick).replace(".0", ""), BARS.left, right),
			sides.map((name, side) =>
				svg("path", {
					class: `side-${name}`,
					d: outline(
						bins.filter((bin) => bin.series === side),
						x,
					).join(""),
				}),
			),
		],
	);
}
