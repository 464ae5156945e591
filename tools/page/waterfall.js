// SPDX-License-Identifier: GPL-2.0
// The steps of one instance in time order, as "markrec show" gives them.
import { isMeanwhile } from "./data.js";
import { html, noteList, percent, styled } from "./dom.js";
import { cutShort } from "./table.js";
import { counted, time } from "./units.js";

/** @import { Section } from "./data.js" */

/** Deeper steps are indented no further. */
const MAX_INDENT = 8;

/** @param {Section} shown */
export function waterfallLength(shown) {
	return shown.only("steps").end_offset_ns ?? 0;
}

/** @param {Instance} instance */
export function instanceTitle({ name, value }) {
	return `${name || "(no text)"}${value === "0" ? "" : ` ${value}`}`;
}

/**
 * Returns the step's start and end as shares of the axis, or null if it has no place on it.
 * @param {Step} step
 * @param {number} length
 */
function stepExtent({ offset_ns, end_offset_ns }, length) {
	if (offset_ns === null || end_offset_ns === null) return null;
	return [offset_ns, end_offset_ns].map((ns) => Math.max(0, Math.min(ns / (length || 1), 1)));
}

/**
 * Each step is one row of a grid. An arrow spans the rows from a wait down to what it waited for.
 * @param {Step[]} steps
 * @param {number} index
 * @param {number} length
 */
function stepRow(steps, index, length) {
	const step = steps[index];
	const row = { "grid-row": `${index + 1}` };
	const extent = stepExtent(step, length);
	const place = extent && { left: percent(extent[0]), width: percent(extent[1] - extent[0]) };
	const waiter = steps.findLastIndex((each, i) => i < index && each.depth < step.depth);
	const indent = { "--depth": `${Math.min(step.depth, MAX_INDENT)}` };
	return [
		styled(html("div", { class: `what ${step.step}` }, step.summary), { ...row, ...indent }),
		styled(html("div", { class: "took" }, time(step.duration_ns)), row),
		styled(
			html(
				"div",
				{ class: "track" },
				place && styled(html("i", { class: `step ${step.step}` }), place),
			),
			row,
		),
		extent &&
			step.step === "blocker" &&
			styled(html("div", { class: "arrow" }), {
				"grid-row": `${waiter + 1} / ${index + 1}`,
				"--at": percent((extent[0] + extent[1]) / 2),
			}),
	];
}

/**
 * @param {Section} shown
 * @param {Content} title
 * @param {number} length The time that the axis covers.
 */
export function waterfall(shown, title, length) {
	const { comm, tid } = shown.only("instance");
	const steps = shown.rows("steps");
	const omitted = shown.rows("left_out").reduce((sum, row) => sum + row.count, 0);
	const omission = omitted
		? [`${counted(omitted, "lesser step")} not drawn. markrec show --top lists more.`]
		: [];
	return html(
		"figure",
		{ class: "waterfall" },
		html(
			"figcaption",
			{},
			html(
				"span",
				{},
				html("b", {}, title),
				html("span", { class: "hint" }, ` on thread ${comm} (${tid})`),
			),
			html("span", { class: "ruler" }, html("span", {}, "0"), html("span", {}, time(length))),
		),
		html(
			"div",
			{ class: "steps" },
			steps.map((_, i) => stepRow(steps, i, length)),
		),
		cutShort(shown.table("steps")),
		noteList(omission),
	);
}

/** @param {Section} shown */
export function waterfallLegend(shown) {
	const names = {
		span: "span",
		run: "samples on the CPU",
		wait: "wait",
		blocker: `what it waited for${shown.rows("steps").some(isMeanwhile) ? ", or only what ran meanwhile" : ""}`,
		marker: "marker or label",
	};
	return html(
		"p",
		{ class: "legend" },
		Object.entries(names).map(([kind, name]) =>
			html("span", {}, html("i", { class: `step ${kind}` }), name),
		),
	);
}
