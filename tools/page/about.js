// SPDX-License-Identifier: GPL-2.0
// What was recorded and where, and how far to trust it.
import { isTailSampled } from "./data.js";
import { html, noteList } from "./dom.js";
import { dataTable } from "./table.js";
import { count, counted, time } from "./units.js";

/** @import { Section } from "./data.js" */

/** @param {Section} report */
export function recordings(report) {
	return report.sections("recording").map((section) => section.only("facts"));
}

/** @param {Facts} facts */
function lossTexts({ lost_markers, lost_records, missing_processes, is_damaged }) {
	return [
		lost_markers > 0 && `${counted(lost_markers, "marker")} lost`,
		lost_records > 0 && `${counted(lost_records, "other record")} lost`,
		missing_processes > 0 && `markers missing from ${count(missing_processes)} of the processes`,
		is_damaged > 0 && "the file is damaged",
	].filter((text) => text !== false);
}

/**
 * What a reader must know before the answer.
 * @param {Section} report
 */
export function warning(report) {
	const all = recordings(report);
	const lossy = all.filter((facts) => lossTexts(facts).length);
	const texts = [
		...(all.length === 1
			? lossTexts(all[0])
			: lossy.length
				? [`${counted(lossy.length, "run")} with losses`]
				: []),
		isTailSampled(report) && "tail-sampled, so most normal instances are not in it",
		all.some((facts) => facts.is_filtered) && "filtered by process, thread or time",
	].filter(Boolean);
	return (
		texts.length > 0 &&
		html(
			"p",
			{ class: "warning" },
			html("b", {}, "Not the whole run: "),
			`${texts.join("; ")}. `,
			html("a", { href: "#about" }, "See the caveats"),
		)
	);
}

/** @type {import("./table.js").Column<Facts>[]} */
const FACT_COLUMNS = [
	{ title: "Side", isText: true, cell: (facts) => facts.side },
	{ title: "File", isText: true, cell: (facts) => facts.file },
	{ title: "Command", isText: true, cell: ({ command }) => command && html("code", {}, command) },
	{
		title: "Machine",
		isText: true,
		cell: ({ host, kernel, arch, cpus }) =>
			[host, kernel && `Linux ${kernel}`, arch, cpus && counted(cpus, "CPU")]
				.filter(Boolean)
				.join(", "),
	},
	{ title: "Began", isText: true, cell: (facts) => facts.date },
	{ title: "Lasted", cell: (facts) => time(facts.duration_ns) },
	{
		title: "Records",
		isText: true,
		cell: ({ markers, samples, event }) =>
			`${counted(markers, "marker")}, ${counted(samples, "sample")}${event ? ` of ${event}` : ""}`,
	},
	{
		title: "Losses",
		isText: true,
		cell: (facts) => lossTexts(facts).join("; ") || "none recorded",
	},
];

/** @param {Facts} facts */
function factList(facts) {
	return html(
		"dl",
		{},
		FACT_COLUMNS.map(
			({ title, cell }) => cell(facts) && [html("dt", {}, title), html("dd", {}, cell(facts))],
		),
	);
}

/** @param {Section} report */
export function about(report) {
	const all = recordings(report);
	const tails = report.sections("tail");
	const notes = [
		...report.notes,
		...report
			.rows("selection")
			.map(
				(rule) =>
					`Of ${rule.name}, the recorder kept all ${count(rule.slow)} slow instances, and ${count(rule.normal_kept)} of ${count(rule.normal)} others.`,
			),
		...tails.flatMap((tail) =>
			tail.notes.map((note) => (tails.length > 1 ? `${tail.only("spans").name}: ${note}` : note)),
		),
		...(all[0].is_redacted
			? [
					"Marker texts, labels and the command line are tokens. The markers' values, the names of threads, functions and the host, and paths are not.",
				]
			: []),
	];
	return html(
		"section",
		{ id: "about" },
		notes.length > 0 && [html("h2", {}, "Caveats"), noteList(notes)],
		html("h2", {}, all.length > 1 ? "The recordings" : "The recording"),
		all.length > 1 ? dataTable("Recordings", FACT_COLUMNS, all) : factList(all[0]),
	);
}
