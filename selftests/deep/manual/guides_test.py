#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The commands of the tutorial and the recipes, taken from the pages; and the pages' links."""

import json
import os
import re
from pathlib import Path

from installed import TOP, follow, install, section
from tap import as_csv, contains, markrec, run_tests, same


def test_the_tutorial_finds_both_causes_and_then_only_one():
    _, environment = install()
    os.symlink(TOP / "tools", "tools")
    text = (TOP / "Documentation/tutorial.md").read_text()
    steps = [follow(step, environment) for step in text.split("\n## ")[1:]]
    _, _, report, slow, inside, fixed = steps

    # A busy machine adds causes of its own, and changes the order and the counts.
    assert re.search(r"^request +3,000 ", report, re.MULTILINE), report
    contains(slow, "on the CPU in load_discounts")
    contains(slow, "thread backup")
    contains(inside, "the discounts of globex have expired")
    assert json.loads(Path("shop.json").read_text())["threads"]
    contains(fixed, "thread backup")
    assert "load_discounts" not in fixed, fixed


def requests_of(recipe):
    contains(follow(section("recipes.md", recipe), install()[1]), "request")
    rows = as_csv("report", "--instances", "--span", "request")
    same([row["status"] for row in rows], ["ok"] * 100)
    same(len({row["value"] for row in rows}), 100)
    return rows


def check_customers(rows):
    same([row["customer"] for row in rows], ["globex", "acme", "acme", "acme"] * 25)


def test_the_recipe_for_cxx():
    check_customers(requests_of("C++"))
    same(markrec("script").out.count("out of stock"), 10)


def check_suspended(recipe):
    """Each request waits for at least a millisecond."""
    rows = sorted(requests_of(recipe), key=lambda row: int(row["value"]))
    check_customers(rows)
    assert all(int(row["duration_ns"]) > 900_000 and int(row["unattended_ns"]) for row in rows)


def test_the_recipe_for_fibers():
    check_suspended("Fibers")


def test_the_recipe_for_coroutines():
    check_suspended("C++20 coroutines")


def test_the_recipe_for_python():
    check_suspended("Python")


def test_the_recipe_for_rust():
    check_customers(requests_of("Rust"))


def test_the_recipe_for_the_shell():
    same(len({row["tid"] for row in requests_of("The shell")}), 1)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_names_every_guide():
    guides = sorted(TOP.glob("Documentation/*.md"))
    broken = []
    for page in [TOP / "README.md", *guides]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    same(broken, [])
    readme = (TOP / "README.md").read_text()
    same([guide.name for guide in guides if f"(Documentation/{guide.name})" not in readme], [])


run_tests()
