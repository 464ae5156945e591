#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--format markdown, as GitHub's own parser reads it, says what the terminal's view says."""

import os
import random
import re
import shutil
from xml.etree import ElementTree

from tap import contains, markrec, run, run_tests, same
from trace_builder import MS, US, TraceBuilder

SEEDS = int(os.getenv("SEEDS", 6))
EXTENSIONS = ("table", "autolink", "strikethrough", "footnotes", "tasklist")
OUR_TAGS = set("page h4 table thead tbody tr th td ul li pre code".split())

# What GitHub and GitLab look for after parsing, anywhere but in code.
FORGE_SYNTAX = re.compile(r"[@$]|[#!~%&]\w|:[\w+-]+:|://|www\.|\w-\d|[0-9a-f]{7}", re.IGNORECASE)

PIECES = [
    *r"""| \| \\| \ ` `` ``` ~~~ * ** _ __ ~ ~~ # ## - -- + > < = ! ? . , : ; ( ) [ ] " ' & $ % ^ /
    <b> </td> <script>alert(1)</script> <!-- --> <http://a.b> &amp; &#64; [a](b) ![a](b) [^1] [x]
    [a]: http://a.b www.a.b www a@b.cc mailto:a@b.cc @octocat @a/b #12 a/b#1 GH-12 !5 :tada: $x$
    deadbeef1 1234567 1. 12 a word_in_it 日本語 é 🎉""".split(),
    *(" ", " ", " ", "  ", "\n", "\n\n", "\r", "\t", "\n```\n", "\x1b[2J", "\x7f", "\x9b"),
    *("\u202e", "\u2066", "\u2028", "\u00a0", "\u200b", "\u0301", "\ufeff", "\udce9", "\udcff"),
]


def rendered(*view):
    source = markrec(*view, "--format=markdown").stdout
    options = [word for name in EXTENSIONS for word in ("-e", name)]
    html = run("cmark-gfm", "--unsafe", *options, input=source).out
    return ElementTree.fromstring(f"<page>{html}</page>")


def text_of(element):
    return "".join(element.itertext())


def rows_of(table):
    return [[text_of(cell) for cell in row] for row in table.iter("tr")]


def check_view(*view):
    page = rendered(*view)
    same({element.tag for element in page.iter()} - OUR_TAGS, set())
    for element in page.iter():
        for prose in (element.text if element.tag != "code" else "", element.tail):
            assert not FORGE_SYNTAX.search(prose or ""), (view, prose)

    # The terminal has a dash before each note, and "try:" before each command.
    for note in page.iter("li"):
        note.text = "- " + (note.text or "")
    for commands in page.iterfind("pre/code[@class='language-sh']"):
        commands.text = re.sub(r"(?m)^(?=.)", "try: ", commands.text)
    same(text_of(page).split(), markrec(*view).out.split())


def save_trace(name="request", inner="parse", key="customer", text="whale", function="reindex"):
    trace = TraceBuilder(stacks=True)
    thread = trace.main.name(text[:15])
    for n in range(1, 61):
        with thread.span(name, n):
            with thread.span(inner), thread.span("scan"):
                thread.mark(text).emit("gauge", n, key).work(900 * US, "scan", "serve")
            thread.label(key, text if n % 10 == 0 else "other")
            if n % 10 == 0:
                thread.work(9 * MS, function, "serve").wait(MS, "[kernel]", function)
    trace.save()


def test_the_tree_has_its_indentation_and_its_numbers_on_the_right():
    save_trace()
    table = rendered("report").find("table")
    rows = rows_of(table)
    same([row[0] for row in rows], ["SPAN", "request", "\u2003parse", "\u2003\u2003scan"])
    same(rows[1][1:3], ["60", "114\u00a0ms"])
    same([cell.get("align") for cell in table.find("thead/tr")][:3], ["left", "right", "right"])

    source = markrec("report", "--format=markdown").out.split("\n\n")[0].splitlines()
    same(len({tuple(bar.start() for bar in re.finditer(r"\|", line)) for line in source}), 1)


def test_a_cause_is_a_heading_and_its_command_is_code():
    save_trace()
    page = rendered("report", "--slow=request", "--above=5ms")
    same([element.tag for element in page][:4], ["table", "table", "h4", "table"])
    contains(text_of(page.find("h4")), "1. on the CPU in reindex")
    same(text_of(page[-1]), "markrec show request 10\n")


def test_bars_are_in_a_code_block_as_on_a_terminal():
    save_trace()
    for view, bar in (("show", "request"), "|====="), (("report", "--span=request"), "#####"):
        drawing = text_of(rendered(*view).find("pre"))
        contains(drawing, bar)
        contains(markrec(*view).out, drawing)


def test_a_verdict_is_among_the_notes():
    save_trace()
    shutil.copy("perf.data", "copy.data")
    runs = "perf.data", "copy.data"
    page = rendered("diff", *runs, "--vs", *runs, "--fail-above=p50=5%")
    same(text_of(page.findall("ul/li")[-1]), "Verdict: passed.")


def test_each_piece_of_syntax_stays_text_and_in_its_cell():
    ticks = "x".join("`" * length for length in range(1, 84))
    texts = [form % piece for piece in PIECES for form in ("%s", "a%sb", "a %s b")] + [ticks]
    trace = TraceBuilder()
    for text in texts:
        with trace.main.span("s"):
            trace.main.label("a", text.encode(errors="surrogateescape")).label("b", "end")
    trace.save()
    check_view("report", "--instances")
    rows = rows_of(rendered("report", "--instances"))[1:]
    same([row[-1] for row in rows], ["end"] * len(texts))
    for text, row in zip(texts, rows):
        if re.fullmatch(r"[ -[\]-~]*", text):
            same(row[-2].replace("\u2003", "  ").replace("\u2002", " "), text)


def test_random_texts_stay_text_in_every_view():
    for seed in range(SEEDS):
        chance = random.Random(seed)
        texts = ["".join(chance.choices(PIECES, k=chance.randint(1, 9))) for _ in range(5)]
        # A perf map has a line for each function, and show takes a leading dash for an option.
        name, key, function = texts[0].lstrip("-") or "x", texts[2], texts[4].replace("\n", "")
        texts = name, texts[1], key, texts[3], function or "f"
        save_trace(*(text.encode(errors="surrogateescape") for text in texts))
        check_view("report")
        check_view("report", "--instances")
        check_view("report", f"--span={name}", f"--group-by={key}")
        check_view("report", f"--slow={name}", "--above=5ms")
        check_view("report", f"--slow={name}", "--above=5ms", "--instances")
        check_view("show", name)
        check_view("diff", "perf.data", "perf.data", f"--group-by={key}")


run_tests()
