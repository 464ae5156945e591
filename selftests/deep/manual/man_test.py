#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The man pages, as man finds them once installed, against the program, the library and --help."""

import re

from installed import TOP, install, options, options_in, verbs
from tap import BUILD, contains, markrec, run, run_tests, same

PAGES = sorted(TOP.glob("Documentation/man/*"))


def man(*words, environment=None):
    settings = {"LC_ALL": "C.UTF-8", "MANWIDTH": "80", "PATH": "/usr/bin:/bin"}
    done = run("man", "--warnings=w", *words, env=(environment or {}) | settings)
    same(done.err, "")
    return done.out


def part(page, heading):
    return re.search(rf"^{heading}\n(.*?)^\S", page, re.MULTILINE | re.DOTALL)[1]


def test_each_page_renders_without_a_warning_and_names_only_pages_that_exist():
    prefix, _ = install()
    assert len(PAGES) > 10
    for page in PAGES:
        text = man("-l", page)
        contains(part(text, "NAME"), page.stem)
        run("lexgrog", page)
        for name, number in re.findall(r"\b((?:markrec|\w*perf_?mark)[\w-]*)\((\d)\)", text):
            assert (prefix / f"share/man/man{number}/{name}.{number}").exists(), (page, name)
        for guide in re.findall(r"\w+\.md\b", text):
            assert (prefix / "share/doc/markrec" / guide).exists(), (page, guide)


def test_each_link_in_the_installed_guides_leads_somewhere():
    guides = install()[0] / "share/doc/markrec"
    text = "".join(guide.read_text() for guide in guides.glob("*.md"))
    targets = set(re.findall(r"\]\(([^):#]+)[)#]", text))
    assert len(targets) > 10
    same({target for target in targets if not (guides / target).exists()}, set())


def test_each_verb_has_a_page_with_an_entry_for_each_option_and_for_no_other():
    _, environment = install()
    general = man("markrec", environment=environment)
    same(options() - options_in(part(general, "OPTIONS")), set())
    for verb in verbs():
        contains(part(general, "VERBS"), f"markrec-{verb}(1)")
        page = part(man(f"markrec-{verb}", environment=environment), "OPTIONS")
        # An entry's description is indented further, or follows its tag after several spaces.
        entries = options_in("\n".join(re.findall(r"^ {7}(-(?:\S| (?! ))*)", page, re.MULTILINE)))
        wanted = options(verb)
        if verb == "list":
            wanted.remove("-e")  # record's, which its help mentions
        same((verb, entries ^ wanted), (verb, set()))


def test_each_help_has_an_example_and_the_version_is_the_release():
    for verb in [[]] + [[verb] for verb in verbs()]:
        contains(markrec(*verb, "--help").out.split("\nExample")[1], "markrec ")
    version = re.search(r"^VERSION := (.*)", (TOP / "tools/config.mk").read_text(), re.MULTILINE)
    same(markrec("--version").out, f"markrec {version[1]}\n")


def test_each_exported_call_has_a_page_with_the_headers_prototype():
    _, environment = install()
    header = (TOP / "tools/lib/perfmark.h").read_text()
    symbols = run("nm", "-D", "--defined-only", f"{BUILD}/lib/libperfmark.so").out
    # A name that ends in an underscore is the header's own.
    calls = re.findall(r" T (\w+[^_\W])\b", symbols)
    contains(calls, "perf_marker_begin")
    for call in calls:
        prototype = re.search(rf"^\w+ {call}\([^)]*\)", header, re.MULTILINE)[0]
        synopsis = part(man("3", call, environment=environment), "SYNOPSIS")
        contains(" ".join(synopsis.split()), " ".join(prototype.split()))


def test_the_devices_page_has_each_ioctl():
    header = (TOP / "uapi/linux/perfmark.h").read_text()
    page = man("4", "perfmark", environment=install()[1])
    ioctls = re.findall(r"#define (\w+) _IO", header)
    assert ioctls
    for name in ioctls:
        contains(part(page, "DESCRIPTION"), name)


run_tests()
