#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The whole way, from a real program to the answer: the example server, with each injected cause."""

import re
import sys

from tap import BUILD, as_json, contains, markrec, run, run_tests, same

CLAIMS = {"function", "kernel", "faults", "wait", "span", "label", "marker"}
WANTED = {
    "discounts": ("function", "^load_discounts$"),
    "lock": ("wait", "lock_wait|futex"),
    "faults": ("faults", "^page faults$"),
    "customer": ("label", "^customer=wholesale$"),
}


def causes(*troubles):
    """The claims, with how many instances each covers, and how much longer than usual they took."""
    markrec("-g", "-e", "cpu-clock", "--", f"{BUILD}/examples/shop", 2000, *troubles)
    # Wider than the default, so that a busy machine's own delays crowd nothing out.
    report = as_json("report", "--slow", "request", "--above", "p97")
    return [cause for cause in report["causes"] if cause["kind"] in CLAIMS]


def check(*troubles):
    found = causes(*troubles)
    for trouble in troubles:
        kind, name = WANTED[trouble]
        groups = [each for each in found if each["kind"] == kind and re.search(name, each["name"])]
        # The shop injects each cause into ten requests.
        assert groups and groups[0]["count"] >= 5, (trouble, found)
        assert trouble != "lock" or groups[0]["culprit_thread"] == "backup", found


def test_an_extra_function():
    check("discounts")


def test_a_lock_wait():
    check("lock")


def test_a_burst_of_page_faults():
    check("faults")


def test_one_customer_with_more_data():
    check("customer")


def test_two_causes_at_once():
    check("discounts", "lock")


def test_none_at_all():
    # The machine may really stall the server in the kernel or in a wait, so those claims may stand.
    for cause in causes("none"):
        assert cause["kind"] not in ("label", "marker", "faults"), cause
        assert cause["name"] not in ("load_discounts", "price_basket", "render_reply"), cause


def top_ten_agree():
    # Names that perf and markrec both have, since perf lists each unknown address apart.
    text = run(
        "perf", "report", "--stdio", "-n", "-q", "--no-children", "-g", "none", "--sort", "dso,sym"
    ).out
    theirs = re.findall(r"^ +[\d.]+% +(\d+) +\S+ +\[[.k]\] (?!0x)(\S.*?) *$", text, re.MULTILINE)
    rows = as_json("report", "--top", 100000)["functions"]
    ours = [
        (str(row["samples"]), row["function"]) for row in rows if row["function"] != "[unknown]"
    ]
    assert len(theirs) >= 10, text
    same([count for count, _ in ours[:10]], [count for count, _ in theirs[:10]])
    for function in theirs[:10]:
        contains(ours, function)


PYTHON_WORK = (
    "import json\nfor n in range(4000): json.loads(json.dumps({str(i): [i] for i in range(300)}))"
)


def test_the_top_ten_of_a_real_program_are_perfs():
    markrec("-e", "cpu-clock:u", "-F", 4999, "--", sys.executable, "-c", PYTHON_WORK)
    top_ten_agree()


def test_the_top_ten_are_perfs_in_a_file_from_stock_perf():
    record = ["perf", "record", "--no-bpf-event", "-N", "-e", "cpu-clock:u", "-o", "perf.data"]
    run(*record, "--", sys.executable, "-c", PYTHON_WORK)
    top_ten_agree()
    contains(markrec("report").out, "The recording has no markers")
    for form in ("firefox", "chrome", "folded"):
        assert len(markrec("export", "--format", form).out) > 200


run_tests()
