// SPDX-License-Identifier: GPL-2.0
// The page of "markrec diff".
import { isSameSpan, spanTitle } from "./data.js";
import { chooser, fill, html, part } from "./dom.js";
import { flameGraphs } from "./flame.js";
import { sidesHistogram } from "./histogram.js";
import { cutShort, dataTable } from "./table.js";
import { count, counted, share, signed, time } from "./units.js";

/** @import { Section } from "./data.js" */

/**
 * @param {Change} change
 * @param {Maybe<number>} amount
 */
function inMetricUnit({ unit }, amount) {
	return unit === "ns" ? time(amount) : count(amount);
}

/** @param {Change} row */
function isBeyondNoise({ finding }) {
	return finding === "higher" || finding === "lower";
}

/**
 * The least that a time has surely changed by, as a share. With one run, it is all of the change.
 * @param {Change} row
 */
function sureChange({ change, change_low, change_high }) {
	if (change_low === null || change_high === null) return Math.abs(change ?? 0);
	return Math.max(change_low, -change_high, 0);
}

/**
 * Chooses what decided the verdict, or else the first time whose change is among the weightiest.
 * A change weighs by its span's total time, so that no tiny span takes the headline.
 * @param {Change[]} changes
 */
function mainChange(changes) {
	const compared = changes.filter((row) => row.old !== null && row.new !== null);
	const times = compared.filter((row) => row.unit === "ns");
	const tested = times.filter((row) => row.change_low !== null);
	const candidates = tested.length ? tested : times;
	const weights = candidates.map((row) => {
		const [instances, mean] = ["count", "mean"].map(
			(metric) => compared.find((each) => each.metric === metric && isSameSpan(each, row))?.old,
		);
		return sureChange(row) * (instances ?? 0) * (mean ?? 0);
	});
	const most = Math.max(...weights);
	return (
		compared.find((row) => row.verdict === "regressed") ??
		compared.find((row) => row.verdict === "inconclusive") ??
		candidates.find((_, i) => weights[i] >= most / 2)
	);
}

/** @param {Change | undefined} main */
function diffAnswer(main) {
	if (!main) return "The two sides have no span in common.";

	const [before, after] = [main.old, main.new].map((amount) => inMetricUnit(main, amount));
	const [low, high] = [main.change_low, main.change_high].map((bound) => signed(share(bound)));
	return [
		`The ${main.metric} of `,
		html("code", {}, spanTitle(main)),
		" went ",
		html("b", {}, `from ${before} to ${after}`),
		main.change === null ? ". " : ` (${signed(share(main.change))}). `,
		main.finding === "noise unknown" && "With one run on a side, that may be noise.",
		main.finding === "within noise" && html("b", {}, "That is within the noise between runs. "),
		low && high && `Allowing for the noise, the change is from ${low} to ${high}.`,
	];
}

/**
 * The headline is the pick of many metrics, so the reader needs to know of how many.
 * @param {Change[]} changes
 */
function otherChanges(changes) {
	const tested = changes.filter((row) => row.finding === "within noise" || isBeyondNoise(row));
	const changed = tested.filter(isBeyondNoise).length;
	const lone = ["old", "new"].map((side) => {
		const spans = changes.filter(
			(row) => row.metric === "count" && row.finding === `only in ${side}`,
		);
		const more = spans.length > 1 ? ` and ${count(spans.length - 1)} more` : "";
		return spans.length > 0 && ` Only the ${side} runs have ${spanTitle(spans[0])}${more}.`;
	});
	return [
		tested.length > 0 &&
			`${changed ? count(changed) : "None"} of ${counted(tested.length, "metric")} changed by more than the noise.`,
		changed > 0 && " About 1 in 20 does so by chance.",
		lone,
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
	/** @param {Change} row */
	const order = (row) => (profiled.some((span) => isSameSpan(span, row)) ? 0 : 1);
	const main = mainChange(changes.toSorted((a, b) => order(a) - order(b)));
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
			html("p", { class: "hint" }, otherChanges(changes)),
			cutShort(report.table("changes")),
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
				),
			),
	];
}
