// SPDX-License-Identifier: GPL-2.0
// The tables that markrec's output/page/ writes. Those of the other formats keep their JSON fields,
// of which only the ones that the page reads are here.

/** What was not counted, or does not apply, is null. */
type Maybe<T> = T | null;

interface Tables {
	// The document itself.
	axis: { offset_ns: number; length_ns: number; columns: number };
	losses: { column: number };
	selection: { name: string; slow: number; normal: number; normal_kept: number };
	functions: { share: number; samples: number; function: string; object: string };
	changes: Change;
	/** The tree of spans; or in a section "tail", the summaries of --slow. */
	spans: Span;

	// A section "recording", for each file.
	facts: Facts;

	// A section "gauge".
	gauge: { name: string };
	levels: { column: number; min: number; max: number; last: number };

	// A section "tail", which is the report of --slow for one span.
	causes: Cause;
	evidence: Evidence;

	// A section "plot", for one span and group. It holds the sections "typical" and "cause".
	span: PlottedSpan;
	bins: Bin;
	function_changes: FunctionChange;

	// A section "cause", or a diff's "plot". Each frame comes before those that it calls.
	frames: Frame;

	// The report of "markrec show": "typical", and a cause's "middle", "slowest" and "quickest".
	instance: Instance;
	steps: Step;
	left_out: { count: number };
}

interface Facts {
	side: Maybe<string>;
	file: string;
	command: Maybe<string>;
	host: Maybe<string>;
	kernel: Maybe<string>;
	arch: Maybe<string>;
	cpus: Maybe<number>;
	date: Maybe<string>;
	duration_ns: number;
	event: Maybe<string>;
	samples: number;
	markers: number;
	lost_markers: number;
	lost_records: number;
	missing_processes: number;
	is_damaged: number;
	is_filtered: number;
	is_redacted: number;
}

interface Span {
	name: string;
	group: Maybe<string>;
	count: number;
	p50_ns: Maybe<number>;
	max_ns: Maybe<number>;

	// Only in the tree.
	depth: number;
	total_ns: Maybe<number>;
	p90_ns: Maybe<number>;
	p99_ns: Maybe<number>;
	on_cpu_ns: Maybe<number>;
	blocked_ns: Maybe<number>;
	preempted_ns: Maybe<number>;
	unattended_ns?: Maybe<number>;
	doubled: number;
	unended: number;
	open: number;
	stray: number;
	damaged: number;
	early: number;

	// Only in a tail.
	threshold_ns: Maybe<number>;
	slow: number;
	normal_mean_ns: Maybe<number>;
	left_out: number;
}

interface PlottedSpan {
	name: string;
	group: Maybe<string>;

	// Not in a diff.
	title: string;
	is_explained: number;
	ignores_preemption: number;
}

interface Cause {
	group: Maybe<string>;
	rank: number;
	count: number;
	mean_ns: number;
	extra_ns: number;
	extra_share: number;
	samples: number;
	command: Maybe<string>;
	kind: string;
	name: Maybe<string>;
	summary: string;
	culprit_kind: Maybe<string>;
	culprit_function: Maybe<string>;
}

interface Evidence {
	group: Maybe<string>;
	rank: number;
	unit: Maybe<string>;
	extra: Maybe<number>;
	share: Maybe<number>;
	in_slow: Maybe<number>;
	in_normal: Maybe<number>;
	touched: Maybe<number>;
	normal_touched_share: Maybe<number>;
	kind: string;
	name: string;
	source_file: Maybe<string>;
	source_line: Maybe<number>;
}

/** Series 0 is the normal instances, and then come the causes by rank; or it is old, and then new. */
interface Bin {
	series: number;
	low_ns: number;
	high_ns: number;
	count: number;
	/** For each column of time, between commas; 0 is left empty. */
	counts: Maybe<string>;
}

/** The times are of the mean instance: normal and slow, or old and new. */
interface Frame {
	depth: number;
	kind: string;
	name: Maybe<string>;
	before_ns: number;
	after_ns: number;
}

interface Instance {
	name: string;
	value: string;
	duration_ns: Maybe<number>;
	tid: number;
	comm: string;
}

interface Step {
	depth: number;
	step: string;
	kind: Maybe<string>;
	offset_ns: Maybe<number>;
	end_offset_ns: Maybe<number>;
	duration_ns: Maybe<number>;
	summary: string;
}

interface Change {
	name: string;
	group: Maybe<string>;
	metric: string;
	unit: string;
	old: Maybe<number>;
	new: Maybe<number>;
	change: Maybe<number>;
	change_low: Maybe<number>;
	change_high: Maybe<number>;
	finding: string;
	limit: Maybe<number>;
	verdict: Maybe<string>;
}

interface FunctionChange {
	function: string;
	state: string;
	old_ns: number;
	new_ns: number;
	change_ns: number;
	change_low_ns: Maybe<number>;
	change_high_ns: Maybe<number>;
}

/** A document as it is in the file. Its other keys are tables. */
interface RawSection {
	name?: string;
	version?: string;
	verdict?: string;
	notes: string[];
	sections: RawSection[];
}

interface RawTable {
	columns: string[];
	/** How many rows the report has, which may be more than the page got. */
	length: number;
	rows: unknown[][];
}

/** What an element may hold. The values that are not nodes or text are skipped. */
type Content = Node | string | null | undefined | false | Content[];

type Attributes = Record<string, string | number | boolean | null | undefined>;
