// SPDX-License-Identifier: GPL-2.0
// Builds elements. A string only ever becomes a text node, so no name or label can become markup.

/**
 * @template {Element} Kind
 * @param {Kind} element
 * @param {Content[]} content
 */
export function fill(element, ...content) {
	element.replaceChildren();
	/** @param {Content} part */
	const add = (part) => {
		if (Array.isArray(part)) part.forEach(add);
		else if (part) element.append(part);
	};
	add(content);
	return element;
}

/**
 * @template {Element} Kind
 * @param {Kind} element
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function setUp(element, attributes, content) {
	for (const [name, value] of Object.entries(attributes))
		if (value !== null && value !== undefined) element.setAttribute(name, String(value));
	return fill(element, content);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function html(tag, attributes = {}, ...content) {
	return setUp(document.createElement(tag), attributes, content);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function svg(tag, attributes = {}, ...content) {
	return setUp(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/**
 * The page's policy forbids style attributes, so styles are set as properties.
 * @param {HTMLElement} element
 * @param {Record<string, string>} styles
 */
export function styled(element, styles) {
	for (const [name, value] of Object.entries(styles)) element.style.setProperty(name, value);
	return element;
}

/** @param {number} fraction */
export function percent(fraction) {
	return `${(fraction * 100).toFixed(3)}%`;
}

/**
 * @param {Attributes} attributes
 * @param {() => void} act
 * @param {Content[]} content
 */
export function button(attributes, act, ...content) {
	const element = html("button", { type: "button", ...attributes }, content);
	element.addEventListener("click", act);
	return element;
}

/**
 * Buttons of which one is pressed. It calls `choose` at once, with the first choice.
 * @param {{label: string, class?: string, first?: number}} options
 * @param {Content[]} choices
 * @param {(index: number, isClick: boolean) => void} choose
 */
export function chooser(options, choices, choose) {
	/**
	 * @param {number} index
	 * @param {boolean} isClick
	 */
	const press = (index, isClick) => {
		for (const [i, each] of buttons.entries()) each.ariaPressed = String(i === index);
		choose(index, isClick);
	};
	const buttons = choices.map((choice, i) => button({}, () => press(i, true), choice));
	press(options.first ?? 0, false);
	const attributes = {
		class: options.class ?? "chips",
		role: "group",
		"aria-label": options.label,
	};
	return html("div", attributes, buttons);
}

/**
 * A box that is drawn again whenever its width changes, so that its text keeps its size.
 * @param {(width: number) => Content} draw
 */
export function fitted(draw) {
	const box = html("div", { class: "fitted" });
	let drawn = 0;
	const redraw = () => {
		if (!box.clientWidth || box.clientWidth === drawn) return;
		drawn = box.clientWidth;
		fill(box, draw(drawn));
	};
	// Drawing changes the box's height, which must not happen inside the observer's own callback.
	new ResizeObserver(() => requestAnimationFrame(redraw)).observe(box);
	queueMicrotask(redraw);
	return box;
}

/**
 * @param {string} title
 * @param {Content} hint
 * @param {Content[]} content
 */
export function part(title, hint, ...content) {
	return html(
		"div",
		{ class: "part" },
		html("h3", {}, title),
		hint && html("p", { class: "hint" }, hint),
		content,
	);
}

/** @param {string[]} notes */
export function noteList(notes) {
	return (
		notes.length > 0 &&
		html(
			"ul",
			{ class: "notes" },
			[...new Set(notes)].map((note) => html("li", {}, note)),
		)
	);
}
