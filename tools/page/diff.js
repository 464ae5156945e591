// SPDX-License-Identifier: GPL-2.0
// The page of "markrec diff".
import { isSameSpan, spanTitle } from "./data.js";
import { chooser, fill, html, part } from "./dom.js";
import { flameGraphs } from "./flame.js";
import { sidesHistogram } from "./histogram.js";
import { cutShort, dataTable } from "./table.js";
import { count, share, signed, time } from "./units.js";

/** @import { Section } from "./data.js" */

/**
 * @param {Change} change
 * @param {Maybe<number>} amount
 */
function inMetricUnit({ unit }, amount) {
	return unit === "ns" ? time(amount) : count(amount);
}

/**
 * Chooses a regression, or else a time that changed beyond the noise, or else the first median.
 * @param {Change[]} changes
 */
function mainChange(changes) {
	return (
		changes.find((row) => row.verdict === "regressed") ??
		changes.find((row) => row.unit === "ns" && ["higher", "lower"].includes(row.finding)) ??
		changes.find((row) => row.metric === "p50" && row.change !== null)
	);
}

/** @param {Change | undefined} main */
function diffAnswer(main) {
	if (!main) return "The two sides have no span in common.";

	const [before, after] = [main.old, main.new].map((amount) => inMetricUnit(main, amount));
	const went = [
		`The ${main.metric} of `,
		html("code", {}, spanTitle(main)),
		" went ",
		html("b", {}, `from ${before} to ${after}`),
		main.change === null ? ". " : ` (${signed(share(main.change))}). `,
	];
	if (main.finding === "noise unknown") return [went, "With one run on a side, that may be noise."];
	if (main.finding === "within noise")
		return [html("b", {}, "No time changed by more than the noise between runs. "), went];
	return [
		went,
		main.change_low !== null &&
			`Allowing for the noise between runs, the change is from ${signed(share(main.change_low))} to ${signed(share(main.change_high))}.`,
	];
}

/**
 * @param {Change[]} rows
 * @param {boolean} hasSpans
 */
function changeTable(rows, hasSpans) {
	/** @param {Maybe<string>} text */
	const finding = (text) =>
		["higher", "lower", "regressed"].includes(text ?? "") ? html("b", {}, text) : text;
	return dataTable(
		"Changes",
		[
			{ title: "Span", isText: true, cell: (row) => hasSpans && spanTitle(row) },
			{ title: "Metric", isText: true, cell: (row) => row.metric },
			{ title: "Old", cell: (row) => inMetricUnit(row, row.old) },
			{ title: "New", cell: (row) => inMetricUnit(row, row.new) },
			{ title: "Change", cell: (row) => signed(share(row.change)) },
			{ title: "At least", cell: (row) => signed(share(row.change_low)) },
			{ title: "At most", cell: (row) => signed(share(row.change_high)) },
			{ title: "Finding", cell: (row) => finding(row.finding) },
			{ title: "Limit", cell: (row) => signed(share(row.limit)) },
			{ title: "Verdict", cell: (row) => finding(row.verdict) },
		],
		rows,
	);
}

/** @param {FunctionChange} row */
function functionFinding({ change_low_ns, change_high_ns }) {
	if (change_low_ns === null || change_high_ns === null) return "noise unknown";
	if (change_low_ns <= 0 && change_high_ns >= 0) return "within noise";
	return html("b", {}, change_low_ns > 0 ? "higher" : "lower");
}

/** @param {Section} plot */
function profileChanges(plot) {
	const frames = plot.rows("frames");
	const functions = plot.rows("function_changes");
	if (!frames.length) return null;

	const roots = frames
		.filter((frame) => !frame.depth)
		.map((frame) => frame.after_ns - frame.before_ns);
	const total = roots.reduce((a, b) => a + b);
	const graphs = html("div");
	const buttons = chooser(
		{ label: "Direction", first: total < 0 ? 1 : 0 },
		["What takes longer", "What takes less"],
		(index) => {
			const drawn = flameGraphs(frames, {
				sides: ["old", "new"],
				sign: index ? -1 : 1,
				minor_ns: Math.abs(total) / 10,
			});
			fill(graphs, drawn ?? html("p", { class: "hint" }, "Nothing does."));
		},
	);
	const table = dataTable(
		"Functions",
		[
			{ title: "Function", isText: true, cell: (row) => row.function },
			{ title: "State", isText: true, cell: (row) => row.state },
			{ title: "Old", cell: (row) => time(row.old_ns) },
			{ title: "New", cell: (row) => time(row.new_ns) },
			{ title: "Change", cell: (row) => signed(time(row.change_ns)) },
			{ title: "Finding", cell: functionFinding },
		],
		functions,
	);
	return [
		functions.length > 0 &&
			part("The functions that changed most", "Each one's own time in the mean instance.", table),
		part(
			"What changed in the profile",
			"Each frame is as wide as its change in the mean instance. The graphs are not tested against noise. Click to zoom.",
			buttons,
			graphs,
		),
	];
}

/**
 * @param {Section} plot
 * @param {Change[]} changes
 */
function comparedSpan(plot, changes) {
	const span = plot.only("span");
	const legend = ["old", "new"].map((side) =>
		html("span", {}, html("i", { class: `side-${side}` }), side),
	);
	return [
		html("h2", {}, html("code", {}, spanTitle(span))),
		html(
			"div",
			{ class: "halves" },
			part(
				"Instances by duration",
				null,
				html("p", { class: "legend" }, legend),
				sidesHistogram(plot.rows("bins")),
			),
			part(
				"Metrics",
				null,
				changeTable(
					changes.filter((row) => isSameSpan(row, span)),
					false,
				),
			),
		),
		profileChanges(plot),
	];
}

/** @param {Section} report */
export function diffPage(report) {
	const changes = report.rows("changes");
	const plots = report.sections("plot");
	const spans = plots.map((plot) => plot.only("span"));
	// A span with a profile goes first, since the page can say why it changed.
	const profiled = spans.filter((_, i) => plots[i].rows("frames").length);
	const main = mainChange([
		...changes.filter((row) => profiled.some((span) => isSameSpan(span, row))),
		...changes,
	]);
	const view = html("div");
	const first = Math.max(0, main ? spans.findIndex((span) => isSameSpan(span, main)) : 0);
	const chips =
		plots.length > 0 &&
		chooser({ label: "Spans", first }, spans.map(spanTitle), (index) =>
			fill(view, comparedSpan(plots[index], changes)),
		);
	return [
		html(
			"section",
			{ id: "answer" },
			html("h1", {}, report.raw.verdict ? `Verdict: ${report.raw.verdict}` : "What changed?"),
			html("p", { class: "lead" }, diffAnswer(main)),
		),
		chips && html("section", { id: "span" }, plots.length > 1 && chips, view),
		plots.length > 1 &&
			html(
				"section",
				{},
				html(
					"details",
					{},
					html("summary", {}, "Every span's metrics"),
					changeTable(changes, true),
					cutShort(report.table("changes")),
				),
			),
	];
}
