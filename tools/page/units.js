// SPDX-License-Identifier: GPL-2.0
// Numbers as the terminal's reports give them, with three significant digits. null gives "".

const UNITS = ["ns", "µs", "ms", "s"];

/**
 * toFixed() rounds an exact half up, where C's printf() takes the even digit.
 * @param {number} number
 * @param {number} decimals
 */
function fixed(number, decimals) {
	const halves = number * 2 ** (decimals + 1);
	if (Math.abs(halves % 2) !== 1) return number.toFixed(decimals);
	const scale = 10 ** decimals;
	return ((2 * Math.round((number * scale) / 2)) / scale).toFixed(decimals);
}

/** @param {number} number */
function threeDigits(number) {
	const size = Math.abs(number);
	return fixed(number, size < 9.995 ? 2 : size < 99.95 ? 1 : 0);
}

/** @param {Maybe<number>} ns */
export function time(ns) {
	if (ns === null) return "";
	if (Math.abs(ns) < 0.5) return "0";
	let [number, unit] = [ns, 0];
	for (; Math.abs(number) >= 999.5 && unit < 3; unit++) number /= 1000;
	return `${unit ? threeDigits(number) : fixed(number, 0)}\u00a0${UNITS[unit]}`;
}

/**
 * Without the zeros at the end, for an axis.
 * @param {number} ns
 */
export function roundTime(ns) {
	return time(ns)
		.replace(/(\.\d*?)0+(?=\u00a0)/, "$1")
		.replace(".\u00a0", "\u00a0");
}

/**
 * A place on a time axis, with the digits that tell it from one that is a step away.
 * @param {number} ns
 * @param {number} step
 */
export function moment(ns, step) {
	if (!ns) return "0";
	const unit = Math.max(0, Math.min(Math.floor(Math.log10(ns) / 3), 3));
	const decimals = Math.max(0, 3 * unit - Math.max(0, Math.floor(Math.log10(step))));
	return `${Number((ns / 1000 ** unit).toFixed(decimals))}\u00a0${UNITS[unit]}`;
}

/** @param {Maybe<number>} number */
export function count(number) {
	if (number === null) return "";
	if (Math.abs(number) < 99.95 && !Number.isInteger(number)) return threeDigits(number);
	return Math.round(number).toLocaleString("en-US");
}

/** Such as "1K", for an axis. */
export const roundCount = new Intl.NumberFormat("en-US", { notation: "compact" }).format;

/** @param {Maybe<number>} fraction */
export function share(fraction) {
	if (fraction === null) return "";
	return `${fixed(fraction * 100, fraction !== 0 && Math.abs(fraction) < 0.0995 ? 1 : 0)}%`;
}

/** @param {string} text */
export function signed(text) {
	return /^(-|0$|$)/.test(text) ? text : `+${text}`;
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
	return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}
