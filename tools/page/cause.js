// SPDX-License-Identifier: GPL-2.0
// One cause: where its extra time went, some of its instances, and the evidence.
import { chooser, fill, html, noteList, part } from "./dom.js";
import { flameGraphs } from "./flame.js";
import { seriesOf, symbol } from "./symbols.js";
import { cutShort, dataTable } from "./table.js";
import { count, counted, share, signed, time } from "./units.js";
import { instanceTitle, waterfall, waterfallLegend, waterfallLength } from "./waterfall.js";

/** @import { Section } from "./data.js" */

/** With fewer samples than this, the report does not compare profiles either. */
const FEW_SAMPLES = 30;

/** @param {Cause} cause */
export function isExplained({ kind, culprit_kind }) {
	return culprit_kind !== null || !["none", "too_few"].includes(kind);
}

/** @param {Cause} cause */
export function isCorrelation({ kind, culprit_kind }) {
	return culprit_kind ? culprit_kind === "coincidence" : ["label", "marker"].includes(kind);
}

/**
 * The report's own sentence, with the name that matters most set off.
 * @param {Cause} cause
 * @returns {Content}
 */
export function causeText({ summary, name, culprit_function }) {
	const key = ` ${culprit_function ?? name ?? ""}`;
	const at = key === " " ? -1 : summary.indexOf(key);
	if (at < 0) return summary;
	return [summary.slice(0, at + 1), html("code", {}, key.slice(1)), summary.slice(at + key.length)];
}

/**
 * @param {Cause} cause
 * @param {Section} detail
 */
function extraTime(cause, detail) {
	const graphs = flameGraphs(detail.rows("frames"), {
		sides: ["normal", "slow"],
		sign: 1,
		minor_ns: cause.extra_ns / 4,
		sampling: [
			`Estimated from ${counted(cause.samples, "sample")}.`,
			(cause.samples < FEW_SAMPLES || !isExplained(cause)) &&
				html("b", {}, " Chance may explain these widths."),
		],
	});
	return part(
		"Where the extra time went",
		graphs
			? "Each frame is as wide as the time that it added to a slow instance, against a normal one. Click to zoom."
			: "The recording has no samples or context switches that show it.",
		graphs,
	);
}

/**
 * @param {Section} detail
 * @param {Section} plot
 */
function examples(detail, plot) {
	const [typical] = plot.sections("typical");
	const names = { middle: "The median", slowest: "The slowest", quickest: "The quickest" };
	const choices = Object.entries(names).flatMap(([key, name]) =>
		detail.sections(key).map((shown) => ({ name, shown, instance: shown.only("instance") })),
	);
	if (!choices.length) return null;

	const pair = html("div");
	const buttons = chooser(
		{ label: "Instances" },
		choices.map(({ name, instance }) => `${name}: ${time(instance.duration_ns)}`),
		(index) => {
			const { shown, instance } = choices[index];
			const length = Math.max(waterfallLength(shown), waterfallLength(typical));
			fill(
				pair,
				waterfall(shown, `Slow: ${instanceTitle(instance)}`, length),
				waterfall(typical, `Typical: ${instanceTitle(typical.only("instance"))}`, length),
				waterfallLegend(shown),
				noteList(shown.notes),
			);
		},
	);
	return part(
		"A slow instance beside a normal one",
		plot.only("span").ignores_preemption > 0 && "Unlike the other times, these count preemption.",
		choices.length > 1 && buttons,
		pair,
	);
}

/** @param {Evidence[]} rows */
function evidenceTable(rows) {
	/**
	 * @param {Evidence} row
	 * @param {Maybe<number>} amount
	 */
	const inUnit = ({ unit }, amount) =>
		unit === "ns" ? time(amount) : unit && amount === null ? "not counted" : count(amount);
	/** @param {Evidence} row */
	const source = ({ source_file, source_line }) =>
		source_file &&
		html(
			"span",
			{ class: "hint", title: source_file },
			` ${source_file.split("/").at(-1)}:${source_line}`,
		);
	return dataTable(
		"Evidence",
		[
			{ title: "What", isText: true, cell: (row) => [row.name, source(row)] },
			{ title: "Kind", isText: true, cell: (row) => row.kind },
			{ title: "Extra", cell: (row) => (row.extra === null ? "" : signed(inUnit(row, row.extra))) },
			{ title: "Share", cell: (row) => share(row.share) },
			{ title: "Slow", cell: (row) => inUnit(row, row.in_slow) },
			{ title: "Normal", cell: (row) => inUnit(row, row.in_normal) },
			{ title: "In slow", cell: (row) => count(row.touched) },
			{ title: "In normal", cell: (row) => share(row.normal_touched_share) },
		],
		rows,
	);
}

/**
 * @param {Cause} cause
 * @param {Section} tail
 * @param {Section} plot
 */
export function causeDetail(cause, tail, plot) {
	const detail = plot.sections("cause").at(cause.rank - 1);
	const series = seriesOf(cause.rank);
	const evidence = tail
		.rows("evidence")
		.filter((row) => row.group === cause.group && row.rank === cause.rank);
	return html(
		"div",
		{ class: `series-${series}` },
		html("h2", {}, symbol(series), ` ${cause.rank}. `, causeText(cause)),
		detail
			? [extraTime(cause, detail), examples(detail, plot)]
			: html(
					"p",
					{ class: "hint" },
					"The page has room for the drawings of only the first causes.",
				),
		evidence.length > 0 &&
			part(
				"Evidence",
				[
					"Times are for the mean instance, and rows may overlap.",
					evidence.some((row) => row.touched !== null) &&
						" The last two columns say how many instances have it.",
				],
				evidenceTable(evidence),
			),
		cutShort(tail.table("evidence")),
		cause.command && part("The slowest one, in a terminal", null, html("pre", {}, cause.command)),
	);
}
