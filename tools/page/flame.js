// SPDX-License-Identifier: GPL-2.0
// Differential flame graphs, drawn from the top down. A frame is as wide as the time that it gained.
import { isMeanwhile } from "./data.js";
import { button, fill, html, percent, styled } from "./dom.js";
import { counted, signed, time } from "./units.js";

/**
 * @typedef {object} FlameNode
 * @property {Frame} frame
 * @property {string} label
 * @property {FlameNode | undefined} parent
 * @property {FlameNode[]} children
 * @property {number} width
 * @property {HTMLElement} [element] If it is drawn.
 */

/**
 * @typedef {object} FlameOptions
 * @property {[string, string]} sides What the two times of a frame are called.
 * @property {1 | -1} sign With -1, a frame is as wide as the time that it lost.
 * @property {number} minor_ns A graph with less than this starts folded.
 * @property {Content} [sampling] How far to trust the functions on the CPU.
 */

/** @type {Record<string, (name: Maybe<string>) => string>} */
const FRAME_LABELS = {
	on_cpu: () => "On the CPU",
	off_cpu: () => "Off the CPU",
	waited_for: () => "In the threads that they waited for",
	thread: (name) => `thread ${name}`,
	queue: (name) => `thread ${name}, before it took them up`,
	coincidence: (name) => `thread ${name}, which ran meanwhile`,
	cpu: (name) => `thread ${name}, which had the CPU`,
	blocked: () => "blocked",
	runnable: () => "woken, and waiting for a CPU",
	preempted: () => "preempted",
	unattended: () => "no thread worked on them",
	idle: () => "idle outside any span",
	unrecorded: () => "not known",
	user: (name) => `${name}`,
	kernel: (name) => `${name} [k]`,
};

/** Narrower frames than this share of the graph show only after zooming in. */
const LEAST_DRAWN = 0.003;

/** A graph ends with its last frame of this width, so that no thin tower makes the page long. */
const LEAST_IN_LAST_ROW = 0.1;

/** @param {FlameNode} node */
function changeOf({ frame }) {
	return frame.after_ns - frame.before_ns;
}

/**
 * One callee may gain what another loses, so a frame is at least as wide as its callees together.
 * @param {Frame[]} frames
 * @param {number} sign
 */
function flameRoots(frames, sign) {
	/** @type {FlameNode[]} */
	const path = [];
	const nodes = frames.map((frame) => {
		const label = FRAME_LABELS[frame.kind](frame.name);
		path[frame.depth] = { frame, label, parent: path[frame.depth - 1], children: [], width: 0 };
		return path[frame.depth];
	});
	for (const node of nodes.toReversed()) {
		node.children.sort((a, b) => b.width - a.width);
		const below = node.children.reduce((sum, child) => sum + child.width, 0);
		node.width = Math.max(sign * changeOf(node), below);
		if (node.width > 0) node.parent?.children.push(node);
		if (node.children.length && isMeanwhile(node.children[0].frame))
			node.label = "In other threads, meanwhile";
	}
	return nodes.filter((node) => !node.parent && node.width > 0);
}

/**
 * @param {FlameNode} node
 * @returns {FlameNode[]}
 */
function withCallees(node) {
	return [node, ...node.children.flatMap(withCallees)];
}

class FlameGraph {
	/**
	 * @param {FlameNode} root
	 * @param {[string, string]} sides
	 */
	constructor(root, sides) {
		this.root = root;
		this.sides = sides;
		this.nodes = withCallees(root);
		this.search = "";
		this.frames = html("div", { class: "flame", role: "group", "aria-label": root.label });
		this.readout = html("p", { class: "readout" });
		this.zoom(root);
	}

	/** @param {FlameNode} node */
	describe(node) {
		const { before_ns, after_ns } = node.frame;
		const [before, after] = this.sides;
		return `${node.label}: ${signed(time(changeOf(node)))} (${after} ${time(after_ns)}, ${before} ${time(before_ns)})`;
	}

	/** @param {FlameNode} node */
	matches(node) {
		return this.search !== "" && node.label.toLowerCase().includes(this.search);
	}

	/**
	 * @param {FlameNode} node
	 * @param {number} left
	 * @param {number} width
	 */
	draw(node, left, width) {
		const text = this.describe(node);
		const kind = ["user", "kernel"].includes(node.frame.kind) ? node.frame.kind : "state";
		const element = button(
			{ class: `frame ${kind}`, tabindex: -1, title: text, "aria-label": text },
			() => this.zoom(node).focus(),
			html("span", {}, node.parent ? node.label : "all"),
			html("small", {}, signed(time(changeOf(node)))),
		);
		for (const event of ["focus", "pointerenter"])
			element.addEventListener(event, () => fill(this.readout, text));
		element.addEventListener("keydown", (event) => this.press(event, node));
		styled(element, {
			left: percent(left),
			width: percent(width),
			"--depth": `${node.frame.depth}`,
		});
		node.element = element;
		this.frames.append(element);
		return element;
	}

	/**
	 * @param {FlameNode} node
	 * @param {number} start
	 * @param {number} scale
	 * @param {number} depth That of the last row.
	 */
	drawCallees(node, start, scale, depth) {
		if (node.frame.depth === depth) return;
		let left = start;
		for (const child of node.children.filter((each) => each.width * scale >= LEAST_DRAWN)) {
			this.draw(child, left, child.width * scale);
			this.drawCallees(child, left, scale, depth);
			left += child.width * scale;
		}
	}

	/**
	 * Returns the node's new element, which is the graph's one stop for the Tab key.
	 * @param {FlameNode} node
	 */
	zoom(node) {
		fill(this.frames);
		for (const each of this.nodes) each.element = undefined;
		for (let above = node.parent; above; above = above.parent)
			this.draw(above, 0, 1).classList.add("above");
		const element = this.draw(node, 0, 1);
		element.tabIndex = 0;
		const wide = withCallees(node).filter((each) => each.width >= node.width * LEAST_IN_LAST_ROW);
		const depth = Math.max(
			...wide.map((each) => each.frame.depth + Math.sign(each.children.length)),
		);
		this.drawCallees(node, 0, 1 / node.width, depth);
		styled(this.frames, { "--depth": `${depth + 1}` });
		this.highlight(this.search);
		return element;
	}

	/**
	 * @param {KeyboardEvent} event
	 * @param {FlameNode} node
	 */
	press(event, node) {
		const row = this.nodes.filter((each) => each.element && each.frame.depth === node.frame.depth);
		/** @type {Record<string, () => HTMLElement | undefined>} */
		const moves = {
			ArrowUp: () => node.parent?.element,
			ArrowDown: () => node.children.find((child) => child.element)?.element,
			ArrowLeft: () => row[row.indexOf(node) - 1]?.element,
			ArrowRight: () => row[row.indexOf(node) + 1]?.element,
			Escape: () => this.zoom(this.root),
		};
		if (!(event.key in moves)) return;
		event.preventDefault();
		moves[event.key]()?.focus();
	}

	/**
	 * Returns how many frames match.
	 * @param {string} search
	 */
	highlight(search) {
		this.search = search;
		// A match that is not drawn shows in its nearest caller that is.
		for (const node of this.nodes) {
			const hidden = node.children.filter(
				(child) => !child.element && !node.element?.classList.contains("above"),
			);
			node.element?.classList.toggle("match", this.matches(node));
			node.element?.classList.toggle(
				"leads",
				hidden.flatMap(withCallees).some((each) => this.matches(each)),
			);
		}
		this.frames.classList.toggle("searching", search !== "");
		return this.nodes.filter((node) => this.matches(node)).length;
	}
}

/**
 * A graph for each root, and one search for them all. Returns null if nothing changed that way.
 * @param {Frame[]} frames
 * @param {FlameOptions} options
 */
export function flameGraphs(frames, { sides, sign, minor_ns, sampling }) {
	const graphs = flameRoots(frames, sign).map((root) => new FlameGraph(root, sides));
	if (!graphs.length) return null;

	const widest = Math.max(...graphs.map(({ root }) => root.width));
	const traced = graphs.find(({ root }) => root.frame.kind === "waited_for")?.root.width ?? 0;
	// Who they waited for says more than where they waited.
	/** @param {FlameNode} root */
	const isOpen = ({ frame, width }) =>
		frame.kind === "off_cpu" && traced >= Math.max(width / 2, minor_ns)
			? false
			: width >= Math.min(minor_ns, widest);
	const folds = graphs.map(({ root, frames, readout }) =>
		html(
			"details",
			{ class: "graph", open: isOpen(root) ? "" : null },
			html("summary", {}, root.label, " ", html("b", {}, signed(time(changeOf(root))))),
			root.frame.kind === "on_cpu" &&
				root.children.length > 0 &&
				sampling &&
				html("p", { class: "hint" }, sampling),
			frames,
			readout,
		),
	);
	const found = html("output", {});
	const search = html("input", {
		type: "search",
		placeholder: "Search frames",
		"aria-label": "Search frames",
	});
	search.addEventListener("input", () => {
		const text = search.value.trim().toLowerCase();
		const counts = graphs.map((graph) => graph.highlight(text));
		for (const [i, fold] of folds.entries()) fold.open ||= counts[i] > 0;
		const total = counts.reduce((a, b) => a + b);
		fill(found, text && `${counted(total, "frame")} found`);
	});
	return html("div", { class: "flames" }, html("div", { class: "search" }, found, search), folds);
}
