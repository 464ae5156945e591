#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""--slow tests the label texts that differ only in their literals as one."""

import random

from tap import as_json, contains, expect, markrec, run_tests, same
from trace_builder import MS, US, TraceBuilder

USUAL = ("BEGIN", "SELECT a FROM t WHERE id = {n}", "UPDATE t2 SET a = {n} WHERE id = {n}", "END")


def slow_query(thread):
    thread.work(6 * MS, "execute")


def database(rare, every=100, count=3000, usual=USUAL, slowly=slow_query, seed=1, **options):
    """`rare` gives the text of each slow query. All queries run the same code."""
    chance, trace = random.Random(seed), TraceBuilder(**options)
    for n in range(count):
        with trace.main.span("query") as thread:
            is_slow = n % every == every // 2
            text = rare(chance) if is_slow else chance.choice(usual)
            thread.label("sql", text.replace("{n}", str(n)), limit=512)
            thread.work(chance.randrange(200 * US, 400 * US), "execute")
            if is_slow:
                slowly(thread)
    trace.save()
    return as_json("report", "--slow", "query", "--above", "2ms")


def claims(report):
    return sorted((c["name"], c["count"]) for c in report["causes"] if c["kind"] == "label")


def test_a_kind_of_statement_is_a_cause_and_has_an_example():
    def update(chance):
        return (
            f"UPDATE t SET a = {chance.choice([-12, 0.5, 7])}, b = 'it''s {{n}}' WHERE id = {{n}}"
        )

    report, kind = database(update), "sql=UPDATE t SET a = ?, b = ? WHERE id = ?"
    same(claims(report), [(kind, 30)])
    first = report["evidence"][0]
    expect(first, kind="label", name=kind, touched=30, normal_touched_share=0)
    contains(first["example"], "b = 'it''s ")
    same(report["causes"][0]["summary"], f"label {kind} (as in {first['example']}), in execute")


def test_quoted_tables_are_different_kinds():
    statement = 'DELETE FROM "log {}" WHERE id = {{n}}'
    report = database(lambda _: statement.format(2), usual=[statement.format(1)])
    same(claims(report), [('sql=DELETE FROM "log 2" WHERE id = ?', 30)])


def test_a_kind_goes_with_the_code_or_the_wait_that_it_explains():
    for slowly, opening in (
        (lambda thread: thread.work(6 * MS, "sort"), "on the CPU in sort"),
        (lambda thread: thread.wait(6 * MS, "fsync"), "blocked in fsync"),
    ):
        cause = database(lambda _: "CALL f({n})", slowly=slowly, stacks=True)["causes"][0]
        contains(cause["summary"], f"{opening}, with sql=CALL f(?) (as in CALL f(")


def test_a_few_repeated_texts_do_not_split_their_kind():
    report = database(lambda chance: f"CALL report({chance.randrange(4)})")
    same(claims(report), [("sql=CALL report(?)", 30)])


def test_a_slow_text_does_not_vanish_in_its_kind():
    usual = USUAL * 5 + ("CALL report({n})",)
    same(
        claims(database(lambda _: "CALL report(0.5)", usual=usual)), [("sql=CALL report(0.5)", 30)]
    )
    report = database(lambda chance: f"CALL report({chance.randrange(3)}.5)", usual=usual)
    contains(claims(report)[0][0], "sql: 3 of ")


def test_lists_of_any_length_are_one_kind_even_when_cut():
    def lookup(chance):
        ids = (str(chance.randrange(10**6)) for _ in range(chance.choice([1, 20, 100, 300])))
        return f"SELECT b FROM t WHERE id IN ({', '.join(ids)}) ORDER BY b"

    same(claims(database(lookup)), [("sql=SELECT b FROM t WHERE id IN ...", 30)])


def test_texts_that_are_cut_at_different_places_are_one_kind():
    def wide(chance):
        columns = ", ".join(f"column_{n}" for n in range(90))
        return f"SELECT '{'x' * chance.randrange(200)}', {columns} FROM t"

    ((name, count),) = claims(database(wide))
    contains(name, "sql=SELECT ?, column_0, ")
    same((name[-4:], count), (" ...", 30))


def test_a_cut_text_that_could_be_either_of_two_kinds_joins_neither():
    usual = [f"SELECT b FROM t WHERE id IN ({{n}}) {end}" for end in ("LIMIT 1", "FOR UPDATE")]
    report = database(lambda _: "SELECT b FROM t WHERE id IN (" + "{n}, " * 300, usual=usual)
    same(claims(report), [("sql=SELECT b FROM t WHERE id IN ...", 30)])
    expect(report["evidence"][0], normal_touched_share=0)


def test_long_texts_and_newlines_are_legible_on_a_terminal_and_whole_in_json():
    columns = ",\n    ".join(f"größe_{n}" for n in range(28))
    for end in ("{n}", "7"):
        report = database(lambda _: f"SELECT\n    {columns}\nFROM t\nWHERE id = {end}")
        first = report["evidence"][0]
        contains(first["example"] or first["name"], columns)
        text = markrec("report", "--slow", "query", "--above", "2ms").out
        contains(text, "label sql=SELECT größe_0, größe_1, ")
        contains(text, "größe_3, ... FROM t WHERE id = ")
        assert "\\n" not in text and max(map(len, text.splitlines())) < 240, text


def test_many_different_texts_do_not_hide_a_kind_with_few_instances():
    report = database(
        lambda _: USUAL[1], every=5000, count=40_000, usual=USUAL[1:3] + USUAL[2:3] * 4
    )
    same(claims(report), [("sql=SELECT a FROM t WHERE id = ?", 8)])


def test_kinds_that_are_slow_only_by_chance_are_no_cause():
    usual = [f"SELECT {'abcdefgh'[n % 8]} FROM t{n * n % 31} WHERE id = {{n}}" for n in range(60)]
    for seed in range(30):
        some = usual[: 2 + 2 * seed]
        report = database(lambda chance: chance.choice(some), 30, 900, some, seed=seed)
        same((seed, claims(report)), (seed, []))


run_tests()
