// SPDX-License-Identifier: GPL-2.0
// The script of --format html. The build joins these modules into one, with this file last. So they
// import only by name, and no two have the same name at their top level.
import { about, recordings, warning } from "./about.js";
import { loadReport } from "./data.js";
import { diffPage } from "./diff.js";
import { button, html } from "./dom.js";
import { hottestFunctions, reportPage } from "./report.js";
import { time } from "./units.js";
import { instanceTitle, waterfall, waterfallLegend, waterfallLength } from "./waterfall.js";

/** @import { Section } from "./data.js" */

/** @param {Section} report */
function showPage(report) {
	const instance = report.only("instance");
	const title = instanceTitle(instance);
	return [
		html(
			"section",
			{ id: "answer" },
			html(
				"h1",
				{},
				html("code", {}, title),
				instance.duration_ns !== null && ` took ${time(instance.duration_ns)}`,
			),
			waterfall(report, title, waterfallLength(report)),
			waterfallLegend(report),
		),
		hottestFunctions(report),
	];
}

/** The page follows the system's theme until this is pressed. */
function themeButton() {
	const { style } = document.documentElement;
	return button(
		{ class: "link" },
		() => {
			const isDark = style.colorScheme
				? style.colorScheme === "dark"
				: matchMedia("(prefers-color-scheme: dark)").matches;
			style.colorScheme = isDark ? "light" : "dark";
		},
		"Light or dark",
	);
}

function main() {
	const report = loadReport();
	const { host, date } = recordings(report)[0];
	const page = report.table("changes") ? diffPage : report.table("steps") ? showPage : reportPage;
	document.body.append(
		html(
			"header",
			{},
			html("span", {}, [`markrec ${report.raw.version}`, host, date].filter(Boolean).join(" · ")),
			themeButton(),
		),
		html("main", {}, warning(report), page(report), about(report)),
	);
	document.title = `${document.querySelector("h1")?.textContent} · markrec`;
}

main();
