#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What only a terminal gets: colour, and bash's completion."""

import os
import pty
import re
import subprocess
from pathlib import Path

from installed import TOP, options, verbs
from tap import contains, markrec, run, run_tests, same

RECORDING = TOP / "selftests/native/compat/0.1-ring.data"
STYLE = re.compile("\033\\[\\d+m")


def on_terminal(*words, **settings):
    ours, theirs = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm"} | settings
    output = b""
    with subprocess.Popen(words, stdout=theirs, stderr=subprocess.DEVNULL, env=environment):
        os.close(theirs)
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
        except OSError:
            pass  # A terminal's end of file is EIO.
    os.close(ours)
    return output.decode().replace("\r\n", "\n")


def test_a_terminal_gets_bold_titles_and_the_same_words():
    text = on_terminal("markrec", "report", "-i", RECORDING)
    assert re.match("\033\\[1mSPAN .*\033\\[0m\n", text), text
    same(STYLE.sub("", text), markrec("report", "-i", RECORDING).out)


def test_the_doctors_verdicts_have_colours():
    # No machine has a module in an empty sysfs.
    contains(on_terminal("markrec", "doctor", SYSFS_PATH="."), "\033[33mlimited\033[0m")


def test_no_color_a_dumb_terminal_and_a_pipe_get_none():
    for words in (["report", "-i", RECORDING], ["doctor"]):
        contains(on_terminal("markrec", *words, NO_COLOR=""), "\033")
        for text in (
            on_terminal("markrec", *words, NO_COLOR="1"),
            on_terminal("markrec", *words, TERM="dumb"),
            markrec(*words, status=None).out,
        ):
            assert text and "\033" not in text, text


def test_csv_and_json_get_none_on_a_terminal():
    for form in ("csv", "json"):
        words = ["report", "-i", RECORDING, "--format", form]
        same(on_terminal("markrec", *words), markrec(*words).out)


COMPLETE = """
. /usr/share/bash-completion/bash_completion
. "$1"
COMP_LINE=$2 COMP_POINT=${#2} COMP_WORDS=("${@:3}") COMP_CWORD=$(($# - 3))
read -ra how < <(complete -p markrec)
"${how[2]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def offers(line):
    """What a tab at the end of the line offers. Bash splits words at these characters too."""
    words = re.findall(r"[=:]|[^ =:]+|(?<= )$", line)
    script = TOP / "tools/packaging/markrec.bash"
    return set(run("bash", "-c", COMPLETE, "bash", script, line, *words).out.split())


def test_completion_offers_the_verbs_and_options_of_the_help_which_markrec_takes():
    same(offers("markrec "), set(verbs()))
    same(offers("markrec --ver"), {"--version"})
    same(offers("markrec -g --keep-s"), {"--keep-slow"})
    for verb in verbs():
        offered = offers(f"markrec {verb} --")
        same(offered, {option for option in options(verb) if option.startswith("--")})
        for option in offered:
            # Nothing runs: one --help may be the option's value, and the other ends it.
            refusal = markrec(verb, option, "--help", "--help", status=None).err
            assert "has no option" not in refusal, refusal


def test_completion_offers_the_values_that_markrec_names_when_it_refuses_one():
    for verb, option in (
        ("report", "--format"),
        ("diff", "--format"),
        ("export", "--format"),
        ("record", "--transport"),
        ("record", "--call-graph"),
    ):
        offered = offers(f"markrec {verb} {option} ")
        same(offers(f"markrec {verb} {option}="), offered)
        refusal = markrec(verb, option, "nonsense", status=None).err
        words = set(re.findall(r"[a-z]+", refusal.split(option)[1].split("not ")[0]))
        same(words - {"needs", "takes", "is", "or", "one", "of"}, offered)


def test_completion_offers_events_files_and_the_command():
    Path("run.data").touch()
    same(offers("markrec -e page-faults,cpu-cl"), {"page-faults,cpu-clock"})
    same(offers("markrec report -i ru"), {"run.data"})
    same(offers("markrec diff old.data --vs ru"), {"run.data"})
    same(offers("markrec diff --group-by ru"), set())
    contains(offers("markrec -g -- slee"), "sleep")
    contains(offers(f"markrec -p 1,{os.getpid()}"), f"1,{os.getpid()}")
    for kind in offers("markrec list "):
        contains(markrec("list", "--help").out, kind)


run_tests()
