# SPDX-License-Identifier: GPL-2.0
"""Reads the data in a page of --format html, and builds recordings for its tests."""

import json
from html.parser import HTMLParser

from tap import markrec
from trace_builder import MS, US, TraceBuilder
from waits import Scene, lock_holder, own_work

MARKUP = [
    "</script><script>console.error(1)</script>",
    "<img src=x onerror=console.error(2)>",
    "<!--<script>",
    '"><style>*{display:none}</style>',
    "&lt;b&gt; ${1} `a` \\u003c",
]


class Parts(HTMLParser):
    """The elements of a page, and the text in each."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], {}
        self.feed(text)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.place = dict(attributes).get("id", tag)

    def handle_data(self, text):
        if text.strip():
            self.texts[self.place] = self.texts.get(self.place, "") + text


class Section(dict):
    """Each table is a list of rows, as in --format json."""

    def __init__(self, raw):
        super().__init__(raw)
        for name, table in raw.items():
            if isinstance(table, dict):
                self[name] = [dict(zip(table["columns"], row)) for row in table["rows"]]

    def all(self, name):
        return [Section(raw) for raw in self["sections"] if raw["name"] == name]

    def one(self, name):
        (section,) = self.all(name)
        return section


def data_of(text):
    return Section(json.loads(Parts(text).texts["data"]))


def page(*view, **options):
    return data_of(markrec(*view, "--format=html", **options).out)


def two_causes():
    """Of 600 requests, 14 wait for a lock and 15 work, for 20 ms each."""

    def gauged_work(scene):
        scene.server.emit("gauge", 7, "queue")
        own_work(scene)
        scene.server.emit("gauge", 2, "queue")

    return Scene().play(lock_holder, gauged_work)


def named_by(text, file="perf.data", extra=9 * MS):
    """The text is the name of all that can have one."""
    trace = TraceBuilder(stacks=True, period=200 * US)
    thread = trace.main.name(text[:15])
    for number in range(1, 201):
        with thread.span(text, number):
            thread.label("key", text).emit("gauge", number, text).work(400 * US, "usual")
            if number % 20 == 0:
                thread.mark(text).work(extra, text, "main")
    trace.save(file)


def runs(side, hashing):
    """Three runs, in which a request parses for 2 ms and hashes for the given time."""
    for run in range(3):
        trace = TraceBuilder(stacks=True, period=100 * US)
        for number in range(50):
            with trace.main.span("request", number) as thread:
                thread.work(2 * MS, "parse", "main").work(hashing, "hash", "main")
                thread.wait((100 + run) * US, "[kernel]", "write", "main")
        trace.save(f"{side}{run}.data")
    return [f"{side}{run}.data" for run in range(3)]
