// SPDX-License-Identifier: GPL-2.0
// Scales, and the marks on an axis.
import { svg } from "./dom.js";

/** @typedef {(value: number) => number} Scale */

/**
 * @param {number} low
 * @param {number} high
 * @param {number} from The place of `low`, in pixels.
 * @param {number} to
 * @returns {Scale}
 */
export function linearScale(low, high, from, to) {
	return (value) => from + ((value - low) / (high - low || 1)) * (to - from);
}

/** @type {typeof linearScale} */
export function logScale(low, high, from, to) {
	const scale = linearScale(Math.log(low), Math.log(high), from, to);
	return (value) => scale(Math.log(value));
}

/**
 * Returns round values in the range, at most about that many.
 * @param {number} low
 * @param {number} high
 * @param {number} most
 */
export function linearTicks(low, high, most) {
	const least = (high - low) / Math.max(most, 1);
	const power = 10 ** Math.floor(Math.log10(least));
	const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
	const first = Math.ceil(low / step);
	return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** @type {typeof linearTicks} */
export function logTicks(low, high, most) {
	if (high / low < 5) return linearTicks(low, high, most - 1);

	const first = Math.floor(Math.log10(low));
	const powers = Array.from({ length: Math.log10(high) - first + 1 }, (_, i) => 10 ** (first + i));
	const choices = [[1, 2, 5], [1, 3], [1]].map((factors) =>
		powers
			.flatMap((power) => factors.map((factor) => factor * power))
			.filter((tick) => tick >= low && tick <= high),
	);
	const ticks = choices.find((choice) => choice.length <= most) ?? choices[2];
	return ticks.filter((_, i) => i % Math.ceil(ticks.length / Math.max(most, 1)) === 0);
}

/**
 * The range of the bins and the threshold, with some room around it.
 * @param {Bin[]} bins
 * @param {Maybe<number>} threshold
 */
export function durationRange(bins, threshold) {
	const low = Math.min(threshold || Infinity, ...bins.map((bin) => bin.low_ns));
	const high = Math.max(threshold ?? 0, ...bins.map((bin) => bin.high_ns));
	const room = Math.max((high / low) ** 0.06, 1.1);
	return [low / room, high * room];
}

/**
 * @param {number[]} ticks
 * @param {Scale} y
 * @param {(value: number) => string} format
 * @param {number} left
 * @param {number} right
 */
export function yAxis(ticks, y, format, left, right) {
	return ticks.map((tick) => [
		svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
		svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, format(tick)),
	]);
}

/**
 * @param {number[]} ticks
 * @param {Scale} x
 * @param {(value: number) => string} format
 * @param {number} bottom
 */
export function xAxis(ticks, x, format, bottom) {
	return ticks.map((tick) => [
		svg("line", { class: "axis", x1: x(tick), x2: x(tick), y1: bottom, y2: bottom + 4 }),
		svg("text", { x: x(tick), y: bottom + 17, "text-anchor": "middle" }, format(tick)),
	]);
}

/**
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 */
export function rectanglePath(x, y, width, height) {
	return `M${x.toFixed(1)} ${y.toFixed(1)}h${width.toFixed(1)}v${height.toFixed(1)}h${(-width).toFixed(1)}z`;
}
