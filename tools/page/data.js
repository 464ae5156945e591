// SPDX-License-Identifier: GPL-2.0
// Reads the report that markrec has put into the page.

// The characters that a terminal report escapes too: they could hide or reorder the text around them.
const CONTROLS = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** @param {string} control */
function escapeControl(control) {
	const code = control.charCodeAt(0);
	const short = { 9: "\\t", 10: "\\n", 13: "\\r" }[code];
	const hex = code.toString(16);
	return short ?? (code < 256 ? `\\x${hex.padStart(2, "0")}` : `\\u${hex.padStart(4, "0")}`);
}

/** The whole report, or one of the documents inside it. */
export class Section {
	/** @param {RawSection} raw */
	constructor(raw) {
		this.raw = raw;
		this.notes = raw.notes;
	}

	/** @param {keyof Tables} name */
	table(name) {
		return /** @type {RawTable | undefined} */ (Reflect.get(this.raw, name));
	}

	/**
	 * A table that is not there has no rows.
	 * @template {keyof Tables} Name
	 * @param {Name} name
	 */
	rows(name) {
		const { columns, rows } = this.table(name) ?? { columns: [], rows: [] };
		const objects = rows.map((row) => Object.fromEntries(columns.map((key, i) => [key, row[i]])));
		return /** @type {Tables[Name][]} */ (/** @type {unknown} */ (objects));
	}

	/**
	 * For a table that always has one row.
	 * @template {keyof Tables} Name
	 * @param {Name} name
	 */
	only(name) {
		return this.rows(name)[0];
	}

	/** @param {string} name */
	sections(name) {
		return this.raw.sections.filter((raw) => raw.name === name).map((raw) => new Section(raw));
	}
}

export function loadReport() {
	const text = document.getElementById("data")?.textContent ?? "";
	return new Section(
		JSON.parse(text, (_, value) =>
			typeof value === "string" ? value.replace(CONTROLS, escapeControl) : value,
		),
	);
}

/**
 * Whether a step or a frame is a thread that no wake-up or context switch ties to the wait.
 * @param {{kind: Maybe<string>}} row
 */
export function isMeanwhile({ kind }) {
	return kind === "coincidence" || kind === "queue";
}

/** @param {Section} report */
export function isTailSampled(report) {
	return report.rows("selection").length > 0;
}

/**
 * @param {{name: string, group: Maybe<string>}} a
 * @param {{name: string, group: Maybe<string>}} b
 */
export function isSameSpan(a, b) {
	return a.name === b.name && a.group === b.group;
}

/** @param {{name: string, group: Maybe<string>}} span */
export function spanTitle({ name, group }) {
	return (name || "(no text)") + (group === null ? "" : ` [${group}]`);
}
