// SPDX-License-Identifier: GPL-2.0
// The page of "markrec report".
import { recordings } from "./about.js";
import { isSameSpan, spanTitle } from "./data.js";
import { button, chooser, fill, html, styled } from "./dom.js";
import { durationCharts, explainedSpan } from "./span.js";
import { cutShort, dataTable } from "./table.js";
import { count, counted, share, time } from "./units.js";

/** @import { Section } from "./data.js" */

/**
 * Joins a plot to the report of --slow for its span and group, if there is one.
 * @param {Section} report
 * @param {Section} plot
 */
function tailOf(report, plot) {
	const span = plot.only("span");
	if (!span.is_explained) return null;

	for (const tail of report.sections("tail")) {
		const summary = tail.rows("spans").find((row) => isSameSpan(row, span));
		if (summary) return { plot, tail, summary };
	}
	return null;
}

/** @param {Section} report */
function whyUnexplained(report) {
	if (report.sections("tail").length)
		return "The page explains only the spans and groups whose slow instances cost most. For this one, name it with --slow.";
	return "No span has instances both above and below the threshold, so none is explained. The default, p99, takes 100 instances. Choose another with --above.";
}

/**
 * @param {Section} report
 * @param {Section} plot
 */
function plainSpan(report, plot) {
	const instances = plot.rows("bins").reduce((sum, bin) => sum + bin.count, 0);
	return [
		html(
			"section",
			{ id: "answer" },
			html("h1", {}, html("code", {}, plot.only("span").title)),
			html("p", { class: "lead" }, `It has ${counted(instances, "instance")}.`),
			html("p", { class: "hint" }, whyUnexplained(report)),
		),
		durationCharts(report, plot, null),
	];
}

/** @param {Span} span */
function incompleteOf({ doubled, unended, open, stray, damaged, early }) {
	return doubled + unended + open + stray + damaged + early;
}

/**
 * @param {Section} report
 * @param {Section[]} plots
 * @param {(index: number) => void} open
 */
function spanTable(report, plots, open) {
	const drawn = plots.map((plot) => plot.only("span"));
	/** @param {Span} row */
	const title = (row) => {
		const index = drawn.findIndex((span) => isSameSpan(span, row));
		const text =
			index < 0 ? spanTitle(row) : button({ class: "link" }, () => open(index), spanTitle(row));
		return styled(html("div", { class: "indented" }, text), {
			"--depth": `${Math.min(row.depth, 8)}`,
		});
	};
	const table = dataTable(
		"Spans",
		[
			{ title: "Span", isText: true, cell: title },
			{ title: "Count", cell: (row) => count(row.count) },
			{ title: "Incomplete", cell: (row) => count(incompleteOf(row) || null) },
			{ title: "Total", cell: (row) => time(row.total_ns) },
			{ title: "p50", cell: (row) => time(row.p50_ns) },
			{ title: "p90", cell: (row) => time(row.p90_ns) },
			{ title: "p99", cell: (row) => time(row.p99_ns) },
			{ title: "Max", cell: (row) => time(row.max_ns) },
			{ title: "On-CPU", cell: (row) => time(row.on_cpu_ns) },
			{ title: "Blocked", cell: (row) => time(row.blocked_ns) },
			{ title: "Preempted", cell: (row) => time(row.preempted_ns) },
			{ title: "Unattended", cell: (row) => time(row.unattended_ns ?? null) },
		],
		report.rows("spans"),
	);
	return html(
		"section",
		{ id: "spans" },
		html("h2", {}, "Every span"),
		table,
		cutShort(report.table("spans")),
	);
}

/** @param {Section} report */
export function hottestFunctions(report) {
	const rows = report.rows("functions");
	if (!rows.length) return null;

	const table = dataTable(
		"Functions",
		[
			{ title: "Function", isText: true, cell: (row) => row.function },
			{ title: "Object", isText: true, cell: (row) => row.object.split("/").at(-1) },
			{ title: "Self", cell: (row) => share(row.share) },
			{ title: "Samples", cell: (row) => count(row.samples) },
		],
		rows,
	);
	return html("section", {}, html("h2", {}, "Hottest functions"), table);
}

/** @param {Section} report */
export function reportPage(report) {
	const plots = report.sections("plot");
	const tails = plots.map((plot) => tailOf(report, plot));
	const explained = tails.filter((tail) => tail !== null);
	const view = html("div", { tabindex: -1 });
	/** @param {number} index */
	const show = (index) => {
		const tail = tails[index];
		fill(view, tail ? explainedSpan(report, tail) : plainSpan(report, plots[index]));
	};

	const nothing = recordings(report)[0].is_filtered
		? "No complete span passes the filters"
		: "This recording has no complete span";
	if (!plots.length) fill(view, html("section", { id: "answer" }, html("h1", {}, nothing)));
	// The explained spans come first among the plots.
	const chips =
		plots.length > 0 &&
		chooser(
			{ label: "Explained spans" },
			explained.map(({ plot }) => plot.only("span").title),
			show,
		);
	/** @param {number} index */
	const open = (index) => {
		if (chips)
			for (const [i, chip] of [...chips.children].entries()) chip.ariaPressed = String(i === index);
		show(index);
		view.focus({ preventScroll: true });
		scrollTo(0, 0);
	};
	const hasTree = report.rows("spans").length > 0;
	return [
		explained.length > (hasTree ? 0 : 1) &&
			html("nav", {}, html("span", { class: "hint" }, "Costliest tails"), chips),
		view,
		hasTree && spanTable(report, plots, open),
		hottestFunctions(report),
	];
}
