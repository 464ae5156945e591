#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The page of --format html in Chromium. Every step fails on a console message or a request."""

import atexit
import glob
import pathlib
import re
import struct

from browser import Browser
from page import MARKUP, named_by, runs, two_causes
from tap import contains, markrec, run_tests, same
from trace_builder import MS, PID, US, TraceBuilder
from waits import Scene, back_end, convoy, lock_holder, preemption, quota, sleeping_holder
from waits import steal, timer

SLOW = ("report", "--slow", "request", "--above", "5ms")
CARDS = ".causes button"
COMPAT = pathlib.Path(__file__).resolve().parents[2] / "native/compat"

browser = Browser()
atexit.register(browser.close)


def show(*view, width=1200, status=0):
    markrec(*view, "--format=html", "-o", "page.html", status=status)
    browser.open("page.html", width)


def rows(label):
    table = f"[aria-label='{label}'] tbody tr"
    return browser.value(f'all("{table}").map((r) => [...r.cells].map((c) => c.innerText))')


def focused():
    return browser.value("document.activeElement.ariaLabel ?? document.activeElement.innerText")


def check_page():
    """Nothing makes the page wider than its window, and no value is missing from a text or a shape."""
    same(browser.value("document.documentElement.scrollWidth - innerWidth"), 0)
    markup = browser.value("all('main')[0].innerHTML")
    same(re.findall(r"NaN|undefined|Infinity|\bnull\b|(?<!=\")false|\[object", markup), [])


def click_through():
    check_page()
    for span in range(max(len(browser.texts("nav button")), 1)):
        if span:
            browser.click("nav button", span)
        for cause in range(len(browser.texts(CARDS))):
            browser.click(CARDS, cause)
            for example in range(len(browser.texts("[aria-label=Instances] button"))):
                browser.click("[aria-label=Instances] button", example)
                check_page()
    for selector in "#spans button", "[aria-label=Spans].chips button", "[aria-label=Direction] *":
        for index in range(min(len(browser.texts(selector)), 4)):
            browser.click(selector, index)
            check_page()


def test_the_first_screen_has_the_answer():
    two_causes()
    show(*SLOW)
    same(browser.text("h1"), "Why was request slow?")
    same(
        browser.text(".lead"),
        "29 of 600 instances took over 5.00 ms; the median is 400 µs. "
        "The largest cause, with 52% of their extra time: on the CPU in reload.",
    )
    working, waiting = browser.texts(CARDS)
    same(
        working,
        "1 on the CPU in reload 15 instances of 20.4 ms on average, +20.0 ms over normal 52%",
    )
    contains(waiting, "2 waited for thread compactor, in merge_tables (span compaction) 14 ")
    assert browser.value("all('.charts svg[role=img]')[0].getBoundingClientRect().bottom") < 900


def test_the_answer_has_its_qualifications():
    def save(slow, hangs=False):
        trace = TraceBuilder()
        for number in range(400):
            with trace.main.span("request", number) as thread:
                thread.label("customer", "acme" if number % 40 < slow else "other")
                thread.work(9 * MS if number % 40 < slow else MS)
        if hangs:
            thread.begin("request").wait(900 * MS).mark("still here")
        trace.save()

    save(slow=1)
    show(*SLOW)
    contains(browser.text(".lead"), "label customer=acme")
    contains(browser.text(".lead"), "That is a correlation")
    assert "preemption" not in browser.text("main") and "leaves out" not in browser.text("main")
    show(*SLOW, "--ignore-preemption")
    contains(browser.text(".lead"), "took over 5.00 ms, not counting preemption;")
    contains(browser.text("#cause"), "these count preemption")
    show(*SLOW, "--time=+0s,+20ms")
    contains(browser.text(".lead"), "They are unexplained: ")

    save(slow=0, hangs=True)
    show(*SLOW)
    contains(browser.text(".lead"), "None of 400 instances took over 5.00 ms")
    contains(browser.text("#answer .hint"), "This leaves out 1 instance ")
    show("report")
    same(browser.texts("#spans th")[1:3], ["Count", "Incomplete"])
    same(rows("Spans")[0][1:3], ["400", "1"])


def test_numbers_read_as_in_the_terminal():
    trace = TraceBuilder()
    durations = [1, 999, 1005, 1125, 9994, 9996, 12250, 99949, 100500, 999499, 999501, 1375 * MS]
    for number, duration in enumerate(durations):
        with trace.main.span(f"span{number:02}") as thread:
            thread.wait(duration)
    trace.save()
    show("report")
    terminal = markrec("report").out.splitlines()
    same(len(rows("Spans")), len(durations))
    for name, count, total, *_ in rows("Spans"):
        line = next(line for line in terminal if line.startswith(name))
        same([name, count, *total.replace("µ", "u").split()], line.split()[:4])


def test_the_tables_account_for_an_async_spans_time():
    trace = TraceBuilder()
    for number in range(1, 101):
        thread = trace.main.emit("async_begin", number, "request")
        thread.context(number).work(MS).context(0).wait(9 * MS if number % 10 == 0 else 0)
        thread.emit("async_end", number, "request")
    trace.save()
    show("report", "--above=5ms")
    same(browser.texts("#spans th")[-1], "Unattended")
    same(browser.texts("#spans td")[-4:], ["100 ms", "0", "0", "90.0 ms"])
    same(browser.texts("[aria-label=Evidence] th")[-1], "Normal")
    assert "last two columns" not in browser.text("#cause")


def test_a_cause_opens_its_graphs_and_waterfalls():
    two_causes()
    show(*SLOW)
    same(browser.texts(".graph summary"), ["On the CPU +20.0 ms"])
    same(browser.text(".graph .hint"), "Estimated from 306 samples.")
    same(browser.texts(".arrow"), [])
    browser.click(CARDS, 1)
    contains(browser.texts(".graph[open] summary"), "In the threads that they waited for +19.9 ms")
    contains(browser.texts(".graph[open] .frame span"), "merge_tables")

    browser.click("[aria-label=Instances] button", 1)
    slow, typical = browser.texts(".waterfall b")
    same((slow, typical), ("Slow: request 41", "Typical: request 1"))
    contains(browser.text(".what.blocker"), "waited for thread compactor")
    assert "meanwhile" not in browser.text("#cause")
    wait, blocker, arrow, track, span, normal = browser.value(
        """[".track .wait", ".track .blocker", ".arrow", ".track", ".track .span"]
            .map((s) => all(s)[0]).concat(all(".track .span").at(-1))
            .map((e) => e.getBoundingClientRect().toJSON())"""
    )
    assert abs(wait["width"] / track["width"] - 19.905 / 20.305) < 0.01
    assert abs(normal["width"] / span["width"] - 0.4 / 20.305) < 0.01
    assert arrow["top"] <= wait["bottom"] and arrow["bottom"] >= blocker["top"] - 8


def deep_stacks():
    trace = TraceBuilder(stacks=True, period=100 * US)
    for number in range(200):
        with trace.main.span("request", number) as thread:
            thread.work(200 * US, "usual", "main")
            if number % 20 == 0:
                thread.work(6 * MS, "inflate", "decode", "main")
                thread.work(2 * MS, "sort", "rank", "main").work(1 * MS, "score", "rank", "main")
    trace.save()
    show(*SLOW)


def widths():
    """Each frame's share of its graph, in hundredths."""
    script = """all(".frame").map((e) => [e.firstChild.textContent,
        Math.round(100 * e.offsetWidth / e.parentNode.offsetWidth)])"""
    return dict(browser.value(script))


def test_a_coincidence_is_not_drawn_as_a_wait_for_someone():
    Scene(wakeups=False).play(lock_holder)
    show(*SLOW)
    contains(browser.text(".lead"), "That is a correlation")
    contains(browser.texts(".graph summary")[-1], "In other threads, meanwhile +")
    contains(browser.text("#cause .legend"), "or only what ran meanwhile")


def test_a_flame_graph_zooms_and_searches():
    deep_stacks()
    whole = {"all": 100, "main": 100, "decode": 67, "inflate": 67, "rank": 33}
    whole |= {"sort": 22, "score": 11}
    same(widths(), whole)
    browser.click(".frame[title^=rank]")
    same(widths(), {"all": 100, "main": 100, "rank": 100, "sort": 67, "score": 33})
    same(browser.text(".graph .readout"), "rank: +3.00 ms (slow 3.00 ms, normal 0)")
    browser.click(".frame", 0)
    same(widths(), whole)

    browser.click("input[type=search]")
    browser.type("OR")
    same(browser.texts(".match span"), ["sort", "score"])
    same(browser.text(".search output"), "2 frames found")


def test_the_keyboard_reaches_everything():
    two_causes()
    show(*SLOW)
    controls = """all("button:not(.frame), summary, input, a, .flame, .scroll, svg[role=img]")
        .filter((e) => e.checkVisibility())"""
    for index in range(browser.value(f"{controls}.length")):
        browser.press("Tab")
        assert browser.value(f"{controls}[{index}].contains(document.activeElement)"), focused()
        assert browser.value("getComputedStyle(document.activeElement).outlineStyle") != "none"

    show(*SLOW)
    browser.press("Tab", "Tab", "Tab", "Enter")
    contains(browser.text("#cause h2"), "2. waited for thread compactor")

    deep_stacks()
    browser.value("all('.frame')[0].focus()")
    browser.press("ArrowDown", "ArrowDown", "ArrowRight")
    contains(focused(), "rank: +3.00")
    browser.press("Enter")
    same(widths()["sort"], 67)
    browser.press("Escape")
    same(widths()["sort"], 22)


def test_the_charts_read_out_all_their_instances():
    two_causes()
    show(*SLOW)
    for chart, columns in (0, 120), (1, 2):
        browser.value(f"all('.charts svg[role=img]')[{chart}].focus()")
        lines = browser.value(
            f"""Array.from({{length: {columns}}}, () => (document.activeElement.dispatchEvent(
                new KeyboardEvent("keydown", {{key: "ArrowRight"}})),
                all(".charts .readout")[{chart}].textContent))"""
        )
        for series, count in ("normal", 571), ("cause 1", 15), ("cause 2", 14):
            same(sum(map(int, re.findall(rf"{series}: (\d+)", " ".join(lines)))), count)
        same("queue 2 to 7" in " ".join(lines), chart == 0)


def test_the_time_axis_has_the_digits_of_a_short_window():
    trace = TraceBuilder()
    trace.main.mark("start").wait(100_000 * MS)
    for number in range(100):
        with trace.main.span("request", number) as thread:
            thread.work(MS)
    trace.save()
    show("report", "--time=+100s,+100.1s")
    labels = browser.texts(".charts svg[role=img] text[text-anchor=middle]")
    same(labels[:3], ["100 s", "100.02 s", "100.04 s"])
    browser.value("all('.charts svg[role=img]')[0].focus()")
    browser.press("End")
    contains(browser.texts(".charts .readout")[0], "From 100.0992 s")


def test_a_tail_sampled_gauge_is_drawn_only_where_it_was_seen():
    trace = TraceBuilder()
    for level in 5, 9:
        with trace.main.wait(100 * MS * (level > 5)).span("request") as thread:
            thread.emit("gauge", level, "queue").work(100 * US)
    for rule in "", "; selection above_ns=5000000 slow=0 normal=900 kept=2 span=request":
        recording = trace.recording()
        version = f"markrec 0{rule}".encode().ljust(128, b"\0")
        recording.features[5] = struct.pack("<I", len(version)) + version
        pathlib.Path("perf.data").write_bytes(recording.plain())
        show("report")
        browser.point(".charts svg[role=img]")
        same("queue 5" in browser.texts(".charts .readout")[0], not rule)
        same("only those that were kept" in browser.text(".charts .legend"), bool(rule))


def test_each_cause_has_a_shape_of_its_own():
    Scene().play(convoy, back_end, sleeping_holder, timer, preemption)
    show(*SLOW)
    shapes = browser.value(f"all('{CARDS} svg path').map((e) => e.getAttribute('d'))")
    same((len(shapes), len(set(shapes))), (5, 5))


def test_texts_have_contrast_in_light_and_dark():
    two_causes()
    script = """(() => {
        const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
        const light = (colours) => {
            for (canvas.fillStyle of colours) canvas.fillRect(0, 0, 1, 1);
            const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => c / 255)
                .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
            return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
        };
        const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
        const texts = all("body *").filter((e) => e.checkVisibility() &&
            [...e.childNodes].some((n) => n.nodeType === 3));
        return [light(behind(document.body)), texts.map((e) => {
            const style = getComputedStyle(e);
            const ink = e instanceof SVGElement ? style.fill : style.color;
            const ratio = light([...behind(e), ink]) / light(behind(e));
            return [Math.max(ratio, 1 / ratio), e.textContent];
        })];
    })()"""
    for scheme in "dark", "light":
        browser.prefer(scheme)
        show(*SLOW)
        browser.click(CARDS, 1)
        background, texts = browser.value(script)
        same(background < 0.5, scheme == "dark")
        assert len(texts) > 50 and min(texts)[0] >= 4.5, (scheme, min(texts))
        browser.click("header button")
        same(browser.value(script)[0] < 0.5, scheme != "dark")


def test_every_kind_of_cause_fits_a_narrow_window():
    for causes in (convoy, back_end, sleeping_holder), (timer, preemption, quota, steal):
        report = Scene().play(*causes)
        show("report", "--above", "5ms", width=360)
        browser.click("#spans button", [row[0] for row in rows("Spans")].index("request"))
        for card, cause in zip(browser.texts(CARDS), report["causes"], strict=True):
            contains(card, cause["summary"])
        click_through()


def test_names_stay_text():
    named_by("plain")
    count = "all('script, style, img').length"
    show("report", "--above=5ms")
    elements = browser.value(count)
    texts = {text: text for text in [*MARKUP, "x" * 3000]}
    for text, shown in (texts | {"a\u202eb\x1bc": r"a\u202eb\x1bc"}).items():
        named_by(text)
        show("report", "--above=5ms", width=400)
        contains(browser.text("h1 code"), shown[:40])
        contains(" ".join(browser.texts(".frame span")), shown[:40])
        same(browser.value(count), elements)
        click_through()
        for view in ("show", text, "20"), ("diff", "perf.data", "--vs", "perf.data"):
            show(*view, width=400)
            same(browser.value(count), elements)
            check_page()


def test_causes_beyond_top_are_counted_and_have_no_shape():
    two_causes()
    show(*SLOW, "--top=1")
    contains(browser.text("#answer"), "The causes of 14 more slow instances are not listed.")
    same(browser.texts(".charts .legend span")[1:3], ["cause 1", "other slow"])


def test_each_explained_group_has_its_slow_instances_drawn():
    trace = TraceBuilder(period=10 * MS)
    for number in range(45 * 30):
        with trace.main.span("request", number) as thread:
            thread.label("shard", number % 45).wait(9 * MS if number < 45 * 3 else 100 * US)
    trace.save()
    for view in SLOW, ("report", "--above=5ms"):
        for top, explained in (20, 20), (45, 40):
            show(*view, "--group-by=shard", f"--top={top}")
            same(len(browser.texts("nav button")), explained)
            same("only the first 40 groups" in browser.text("#about"), top > explained)
            browser.click("nav button", explained - 1)
            contains(browser.text(".charts .legend"), "cause 1")


def test_a_waterfall_says_when_it_is_cut_short():
    trace = TraceBuilder()
    with trace.main.span("request") as thread:
        for number in range(1200):
            thread.mark("step", number).now += 100
    trace.save()
    show("show", "request", "--top=2000")
    contains(browser.text(".waterfall"), "only the first 1,000 of the report's 1,201 rows")


def test_a_diff_says_what_changed():
    view = ("diff", *runs("old", MS), "--vs", *runs("new", 3 * MS))
    show(*view)
    contains(browser.text(".lead"), "The p50 of request went from 3.10 ms to 5.10 ms (+64%).")
    old, new = browser.value("all('path.side-old, path.side-new').map((e) => e.getBBox().x)")
    assert old < new
    ((function, state, *times, finding),) = rows("Functions")
    same((function, state, finding), ("hash", "running", "higher"))
    same([time.split() for time in times], [["1.00", "ms"], ["3.00", "ms"], ["+2.00", "ms"]])
    same(widths(), {"all": 100, "main": 100, "hash": 100})
    click_through()
    same(widths(), {})

    show("diff", "old0.data", "--vs", "new0.data", width=360)
    contains(browser.text(".lead"), "that may be noise")
    click_through()


def test_a_diff_leads_with_the_change_that_matters():
    """The median creeps up, the tail is ten times as long, and one span gives way to another."""
    for side, usual, rare in ("old", 1000 * US, 2 * MS), ("new", 1010 * US, 20 * MS):
        for run in range(3):
            trace = TraceBuilder()
            for number in range(100):
                with trace.main.span("request", number) as thread:
                    thread.wait(run + (usual if number % 50 else rare))
            trace.main.begin(f"{side} step").wait(US).end(f"{side} step")
            trace.save(f"{side}{run}")
    lone = "Only the old runs have old step. Only the new runs have new step."
    show("diff", "old0", "new0")
    contains(browser.text(".lead"), "The p99 of request went from 2.00 ms to 20.0 ms")
    same(browser.text("#answer .hint"), lone)
    show("diff", "old0", "old1", "old2", "--vs", "new0", "new1", "new2")
    contains(browser.text(".lead"), "The p99 of request went from 2.00 ms to 20.0 ms")
    tally = "4 of 6 metrics changed by more than the noise. About 1 in 20 does so by chance."
    same(browser.text("#answer .hint"), f"{tally} {lone}")


def test_a_diff_says_when_waits_were_forgotten():
    """The history holds about two million samples and switches."""
    for ns, is_cut in (MS, False), (2200 * MS, True):
        trace = TraceBuilder(stacks=True, period=US)
        with trace.main.span("main") as thread:
            thread.wait(MS, "[kernel]", "read").work(ns)
        trace.save()
        show("diff", "perf.data", "--vs", "perf.data")
        same("only their last waits have stacks" in browser.text("#about"), is_cut)


def test_what_is_missing_is_said_before_the_answer():
    two_causes()
    show(*SLOW)
    same(browser.texts(".warning"), [])

    trace = TraceBuilder()
    with trace.main.span("request") as thread:
        thread.work(MS)
    with thread.losing():
        thread.mark("a").mark("b")
    thread.mark("c")
    trace.save()
    show("report")
    contains(browser.texts("main > *")[0], "Not the whole run: 2 markers lost.")


def test_a_page_without_a_tail_says_why():
    two_causes()
    show("report", "--above=1s")
    contains(browser.text("#answer"), "No span has instances both above and below the threshold")
    show("report", "--tid", str(PID + 99))
    same(browser.text("h1"), "No complete span passes the filters")
    view = ("report", "-i", f"{COMPAT}/0.1-selection.data", "--above=p90", "--format=html")
    contains(markrec(*view, status=1).err, "its percentiles are not the run's")


def test_recordings_with_little_in_them():
    for durations in [], [0], [0, 0, 0], [MS] * 300, [1, 10**13], [9 * MS] * 3:
        trace = TraceBuilder(period=10**12, switches=len(durations) != 3)
        for duration in durations:
            with trace.main.span("request") as thread:
                thread.wait(duration)
        trace.main.begin("request").work(US)
        trace.save()
        for view in ("report",), SLOW, ("diff", "perf.data", "--vs", "perf.data"):
            show(*view)
            assert browser.text("h1")
            click_through()


def test_real_recordings():
    files = glob.glob(f"{COMPAT}/**/*.data", recursive=True)
    assert files
    for file in files:
        show("report", "-i", file)
        click_through()


run_tests()
