// SPDX-License-Identifier: GPL-2.0
// One span: the answer, its causes, and its durations.
import { causeDetail, causeText, isCorrelation, isExplained } from "./cause.js";
import { isTailSampled } from "./data.js";
import { chooser, fill, html, part, percent, styled } from "./dom.js";
import { heatMap } from "./heat.js";
import { slowHistogram } from "./histogram.js";
import { seriesName, seriesOf, symbol } from "./symbols.js";
import { cutShort } from "./table.js";
import { count, counted, share, signed, time } from "./units.js";

/** @import { Section } from "./data.js" */

/**
 * @param {Span} summary
 * @param {boolean} areKept
 * @param {boolean} ignoresPreemption
 */
function howSlow({ count: all, slow, threshold_ns, p50_ns }, areKept, ignoresPreemption) {
	if (!all) return "No instance is complete. ";
	const some = slow ? `${count(slow)} of ${areKept ? "the " : ""}` : "None of ";
	return [
		html("b", {}, some, counted(all, areKept ? "kept instance" : "instance")),
		` took over ${time(threshold_ns)}${ignoresPreemption ? ", not counting preemption" : ""}`,
		`; the median${areKept ? " of the others" : ""} is ${time(p50_ns)}. `,
	];
}

/**
 * @param {Span} summary
 * @param {Cause[]} causes
 */
function whySlow(summary, causes) {
	if (summary.slow > 0 && summary.normal_mean_ns === null)
		return "There are no quicker ones to compare them with.";
	if (!causes.length) return null;

	const [first] = causes;
	const portion = `${share(first.extra_share)} of their extra time`;
	const isAll = first.count === summary.slow;
	if (!isExplained(first))
		return [
			isAll ? "They are unexplained: " : `The largest part, with ${portion}, is unexplained: `,
			causeText(first),
			".",
		];
	return [
		isAll ? "The cause: " : `The largest cause, with ${portion}: `,
		html("b", {}, causeText(first)),
		".",
		isCorrelation(first) && " That is a correlation, and need not be what made them slow.",
	];
}

/** @param {Cause} cause */
function causeCard(cause) {
	const series = seriesOf(cause.rank);
	const facts = `${counted(cause.count, "instance")} of ${time(cause.mean_ns)}${cause.count > 1 ? " on average" : ""}, ${signed(time(cause.extra_ns))} over normal`;
	return [
		html("span", { class: "rank" }, symbol(series), `${cause.rank}`),
		html("span", { class: "why" }, causeText(cause), html("small", {}, facts)),
		html(
			"span",
			{ class: `portion series-${series}` },
			html("span", { class: "meter" }, styled(html("i"), { width: percent(cause.extra_share) })),
			html("b", {}, share(cause.extra_share)),
		),
	];
}

/**
 * @param {Section} report
 * @param {Section} plot
 * @param {Maybe<number>} threshold
 */
export function durationCharts(report, plot, threshold) {
	const bins = plot.rows("bins");
	if (!bins.length) return null;

	const series = [...new Set(bins.map((bin) => bin.series))].filter(Boolean);
	const shaded = threshold === null ? "instances" : "normal";
	const kept = isTailSampled(report) ? " (only those that were kept)" : "";
	const legend = [
		[html("i", { class: "shades" }), `${shaded}${kept}, from few to many`],
		...series.map((each) => [symbol(each), seriesName(each)]),
		threshold !== null && [html("i", { class: "dashes" }), `slow above ${time(threshold)}`],
		report.rows("losses").length > 0 && [html("i", { class: "dots" }), "records were lost"],
	];
	return html(
		"section",
		{ class: "charts" },
		html(
			"p",
			{ class: "legend" },
			legend.map((entry) => entry && html("span", {}, entry)),
		),
		part("Duration over time", null, heatMap(report, bins, threshold)),
		part("Instances by duration", null, slowHistogram(bins, threshold)),
	);
}

/**
 * @param {Section} report
 * @param {{plot: Section, tail: Section, summary: Span}} span
 */
export function explainedSpan(report, { plot, tail, summary }) {
	const span = plot.only("span");
	const causes = tail.rows("causes").filter((cause) => cause.group === summary.group);
	const unlisted = causes.reduce((rest, cause) => rest - cause.count, summary.slow);
	const detail = html("section", { id: "cause", tabindex: -1 });
	const cards =
		causes.length > 0 &&
		chooser({ label: "Causes", class: "causes" }, causes.map(causeCard), (index, isClick) => {
			fill(detail, causeDetail(causes[index], tail, plot));
			if (isClick) detail.focus({ preventScroll: true });
			if (isClick) detail.scrollIntoView();
		});
	return [
		html(
			"section",
			{ id: "answer" },
			html("h1", {}, "Why was ", html("code", {}, span.title), " slow?"),
			html(
				"p",
				{ class: "lead" },
				howSlow(summary, isTailSampled(report), span.ignores_preemption > 0),
				whySlow(summary, causes),
			),
			summary.left_out > 0 &&
				html(
					"p",
					{ class: "hint" },
					`This leaves out ${counted(summary.left_out, "instance")} that did not begin and end in the recording, or lost records. Those may be slower.`,
				),
			cards && [
				html(
					"p",
					{ class: "headings" },
					html("span", {}, "Cause"),
					html("span", {}, "Share of the extra time"),
				),
				cards,
				unlisted > 0 &&
					html(
						"p",
						{ class: "hint" },
						`The causes of ${counted(unlisted, "more slow instance")} are not listed. --top lists more.`,
					),
			],
			cutShort(tail.table("causes")),
		),
		durationCharts(report, plot, summary.threshold_ns),
		cards && detail,
	];
}
