#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Who gets a signal that is sent to markrec, to its process group, or by its terminal."""

import os
import pty
import signal
import subprocess
import sys
import time

from tap import BUILD, contains, run_tests, same

# Prints each signal with its sender, until SIGRTMIN. A sender of 0 is the terminal.
LISTENER = """
import os, signal as s, sys
wanted = {s.SIGHUP, s.SIGINT, s.SIGQUIT, s.SIGTERM, s.SIGRTMIN}
s.pthread_sigmask(s.SIG_BLOCK, wanted)
if "detached" in sys.argv:
    os.setsid()
print(os.getpid(), flush=True)
while (info := s.sigwaitinfo(wanted)).si_signo != s.SIGRTMIN:
    print(info.si_signo, info.si_pid, flush=True)
"""
RECORD = [f"{BUILD}/bin/markrec", "-e", "none", "--"]
STOPS = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM]


def default_signals():
    for number in STOPS:
        signal.signal(number, signal.SIG_DFL)


def children(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as file:
        return {int(word) for word in file.read().split()}


def state(pid):
    try:
        with open(f"/proc/{pid}/stat") as file:
            return file.read().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def until(condition):
    while not condition():
        time.sleep(0.005)


class Job:
    def __init__(self, *arguments):
        self.recorder = subprocess.Popen(
            [*RECORD, sys.executable, "-c", LISTENER, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=default_signals,
        )
        self.pid = self.recorder.pid
        self.program = int(self.recorder.stdout.readline())
        (self.sentinel,) = children(self.pid) - {self.program}

    def expect(self, number, sender):
        same(self.recorder.stdout.readline().decode(), f"{number:d} {sender}\n")

    def await_decision(self):
        """markrec replaces a sentinel that has had a signal, and then passes on what it must."""
        until(lambda: not os.path.exists(f"/proc/{self.sentinel}"))
        (self.sentinel,) = children(self.pid) - {self.program}
        time.sleep(0.05)

    def expect_no_more(self, number):
        os.kill(self.program, signal.SIGRTMIN)
        assert f"{number:d}" not in self.recorder.communicate()[0].decode().split()[::2]
        same(self.recorder.returncode, 0)


def test_a_signal_to_the_group_reaches_the_program_once():
    for number in STOPS:
        job = Job()
        os.killpg(job.pid, number)
        job.expect(number, os.getpid())
        job.await_decision()
        job.expect_no_more(number)


def test_a_signal_to_markrec_alone_reaches_the_program_once():
    for number in STOPS:
        job = Job()
        os.kill(job.pid, number)
        job.expect(number, job.pid)
        job.expect_no_more(number)


def test_a_signal_to_the_group_does_not_hide_a_later_one():
    job = Job()
    os.killpg(job.pid, signal.SIGTERM)
    job.expect(signal.SIGTERM, os.getpid())
    job.await_decision()
    os.kill(job.pid, signal.SIGTERM)
    job.expect(signal.SIGTERM, job.pid)
    os.kill(job.program, signal.SIGRTMIN)
    job.recorder.wait()


def test_a_signal_to_each_process_reaches_the_program_once():
    """As from systemd. markrec is stopped meanwhile, so that this test needs no speed."""
    job = Job()
    os.kill(job.pid, signal.SIGSTOP)
    until(lambda: state(job.pid) == "T")
    for pid in (job.pid, job.program, job.sentinel):
        os.kill(pid, signal.SIGTERM)
    os.kill(job.pid, signal.SIGCONT)
    job.expect(signal.SIGTERM, os.getpid())
    job.await_decision()
    job.expect_no_more(signal.SIGTERM)


def test_a_program_that_has_left_the_group_is_told():
    job = Job("detached")
    os.killpg(job.pid, signal.SIGTERM)
    job.expect(signal.SIGTERM, job.pid)
    job.expect_no_more(signal.SIGTERM)


def test_what_happens_to_the_sentinel_alone_withholds_no_signal():
    for number in (signal.SIGTERM, signal.SIGKILL):
        job = Job()
        os.kill(job.sentinel, number)
        until(lambda: state(job.sentinel) == "Z")
        time.sleep(0.05)
        os.kill(job.pid, signal.SIGTERM)
        job.expect(signal.SIGTERM, job.pid)
        job.expect_no_more(signal.SIGTERM)


def test_the_sentinel_does_not_outlive_a_killed_markrec():
    job = Job()
    job.recorder.kill()
    job.recorder.wait()
    until(lambda: state(job.sentinel) == "Z")
    os.kill(job.program, signal.SIGRTMIN)
    same(job.recorder.stdout.read(), b"")


def test_a_terminal_stops_resumes_and_interrupts_the_job():
    with open("listener.py", "w") as file:
        file.write('print("read", input())' + LISTENER)
    shell, terminal = pty.fork()
    if not shell:
        default_signals()
        os.execvpe("sh", ["sh", "-i"], {**os.environ, "PS1": "> ", "ENV": ""})

    def type_and_await(keys, wanted):
        text = ""
        os.write(terminal, keys.encode())
        while wanted not in text:
            text += os.read(terminal, 4096).decode()
        return text

    type_and_await(f"{' '.join(RECORD)} {sys.executable} listener.py\n", "listener.py")
    until(lambda: children(shell))
    (recorder,) = children(shell)
    text = type_and_await("some input\n", "read some input\r\n")
    while not text.endswith("\n") or text.endswith("input\r\n"):
        text += os.read(terminal, 4096).decode()
    program = int(text.split()[-1])

    type_and_await("\x1a", "Stopped")
    until(lambda: state(recorder) == state(program) == "T")
    os.write(terminal, b"fg\n")
    until(lambda: "T" not in (state(recorder), state(program)))
    type_and_await("\x03", "2 0\r\n")
    time.sleep(0.1)
    os.kill(program, signal.SIGRTMIN)
    text = type_and_await("", "markrec report")
    assert f"2 {recorder}" not in text
    contains(text, "wrote perf.data")
    os.write(terminal, b"exit\n")
    same(os.waitpid(shell, 0)[1], 0)


run_tests()
