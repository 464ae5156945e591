#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""No name comes from another file than the mapped one, and names outlive their files."""

import contextlib
import http.server
import os
import pathlib
import shutil
import subprocess
import threading

from forms import Recording
from spinners import SAMPLE, build, build_id, names, use_own_cache
from tap import BUILD, contains, markrec, run, run_tests, same

NO_ID = "-Wl,--build-id=none"
IN_CONTAINER = ("unshare", "-m", "sh", "-c", 'mount --bind inside outside && exec "$@"', "-")
KERNEL = ("-e", "context-switches", "-c", 1, "--", "sleep", 0.01)
PERF_RECORD = ("perf", "record", "--no-bpf-event")
HOSTNAME, RELEASE = 3, 4


def record(*words):
    use_own_cache()
    return markrec(*SAMPLE, *words)


def entry(path):
    number = build_id(path)
    return pathlib.Path.cwd() / f".debug/.build-id/{number[:2]}/{number[2:]}/elf"


def unnamed(why, *options):
    same(names(*options), set())
    contains(markrec("script", *options).err, why)


@contextlib.contextmanager
def running(*command, **options):
    """Gives the pid, once the process runs a program that is called app."""
    process = subprocess.Popen([*map(str, command), "never"], **options)
    try:
        while "app" not in os.readlink(f"/proc/{process.pid}/exe").rsplit("/", 1)[1]:
            assert process.poll() is None
        yield process.pid
    finally:
        process.kill()
        process.wait()


def attach(pid, until):
    record("-p", pid, "--", "sh", "-c", f"until [ -e '{until}' ]; do sleep 0.02; done")


def test_one_path_stands_for_the_hosts_program_and_a_containers():
    build("inside/app", "inside")
    build("outside/app", "outside")
    both = ("sh", "-c", 'outside/app && exec "$@"', "-", *IN_CONTAINER, "outside/app")
    record("--", *both, entry("inside/app"))
    shutil.move("inside", "hidden")
    same(names(), {"inside", "outside"})
    shutil.rmtree(".debug")
    same(names(), {"outside"})


def test_a_containers_program_without_a_build_id_gets_no_names_from_the_hosts():
    build("inside/app", "inside", NO_ID)
    build("outside/app", "outside")
    record("--", "sh", "-c", 'outside/app && exec "$@"', "-", *IN_CONTAINER, "outside/app")
    script = markrec("script")
    contains(script.err, "without a build id, and another file is at that path")
    last = [line for line in script.out.splitlines() if line.endswith("/outside/app)")][-1]
    contains(last, "[unknown]+")


def test_an_inodes_number_says_nothing_about_another_tmpfs():
    build("first", "first", NO_ID)
    build("second", "second", NO_ID)
    use_own_cache()
    mount = "mount -t tmpfs none {0} && cp {0}.app {0}/app"
    for name in "first", "second":
        os.rename(name, f"{name}.app")
        os.mkdir(name)
    steps = [mount.format("first"), mount.format("second"), '"$@" -- first/app']
    steps += ["mount --bind second first", '"$1" script']
    recorder = (f"{BUILD}/bin/markrec", *SAMPLE)
    script = run("unshare", "-m", "sh", "-c", " && ".join(steps), "-", *recorder)
    assert "spin_" not in script.out
    contains(script.err, "another file is at that path")


def test_a_chroots_program_is_kept():
    build("root/bin/true", "jailed", "-static")
    os.makedirs("root/cache")
    os.makedirs(".debug")
    until = "/cache/" + str(entry("root/bin/true")).split("/.debug/")[1]
    jail = f"mount --bind .debug root/cache && exec /usr/sbin/chroot root /bin/true {until}"
    record("--", "unshare", "-m", "sh", "-c", jail)
    same(names(), {"jailed"})


def test_a_running_program_is_kept_though_no_path_leads_to_it():
    build("app", "deleted")
    kept = entry("app")
    with running("./app") as pid:
        os.unlink("app")
        attach(pid, kept)
    same(names(), {"deleted"})

    build("app", "in_memory")
    memory = os.memfd_create("app")
    os.write(memory, pathlib.Path("app").read_bytes())
    with running(f"/proc/self/fd/{memory}", pass_fds=[memory]) as pid:
        attach(pid, entry("app"))
    os.close(memory)
    same(names(), {"in_memory"})


def test_a_memfds_name_leads_nowhere_outside_the_cache():
    build("app", "in_memory")
    memory = os.memfd_create("/../../outside/app")
    os.write(memory, pathlib.Path("app").read_bytes())
    with running(f"/proc/self/fd/{memory}", pass_fds=[memory]) as pid:
        attach(pid, entry("app"))
    os.close(memory)
    same(names(), {"in_memory"})
    assert not os.path.exists("outside")


def test_both_tools_read_each_others_cache_after_a_rebuild():
    build("app", "ours")
    record("--", "./app", entry("app"))
    build("app", "theirs")
    run(*PERF_RECORD, *SAMPLE, "-o", "theirs.data", "./app")
    build("app", "newer")
    same(names(), {"ours"})
    same(names("-i", "theirs.data"), {"theirs"})
    contains(run("perf", "script").out, " spin_ours+")


def test_only_what_has_samples_is_kept_and_nothing_with_no_buildid_cache():
    build("app", "first")
    build("idle.so", "idle", "-shared", "-fPIC", "-nostartfiles")
    record("-N", "--", "./app")
    assert not os.path.exists(".debug")
    record("--", "env", "LD_PRELOAD=./idle.so", "./app")
    contains(run("perf", "buildid-list").out, "idle.so")
    same((entry("app").exists(), entry("idle.so").exists()), (True, False))


def test_a_file_past_the_limit_is_not_kept():
    build("app", "large")
    os.truncate("app", (1 << 30) + 1)
    contains(record("--", "./app").err, "/app: a recording adds at most 1 GiB")
    assert not entry("app").exists()


def test_an_entry_is_never_overwritten_and_another_users_file_stands_for_no_other():
    claim = "-Wl,--build-id=0x" + "5a" * 20
    for name in "real", "false", "later":
        build(name, name, claim)
    os.chown("false", 12345, 12345)
    record("-N", "-o", "real.data", "--", "./real")
    record("-o", "false.data", "--", "./false")
    os.rename("real", "hidden")
    os.unlink("false")
    same(names("-i", "false.data"), {"false"})
    unnamed("No such file", "-i", "real.data")

    record("--", "./hidden")
    record("--", "./later")
    same(names("-i", "real.data"), {"real"})


def test_another_users_file_does_not_name_a_stripped_one_at_its_path():
    claim = "-Wl,--build-id=0x" + "5a" * 20
    build("app", "false", claim)
    os.chown("app", 12345, 12345)
    record("--", "./app")
    os.unlink("app")
    same(names(), {"false"})
    build("app", "real", claim, "-s", "-rdynamic")
    record("-N", "--", "./app")
    same(names(), {"real"})


def test_a_cache_that_another_user_can_write_is_left_alone():
    build("app", "first")
    os.mkdir(".debug")
    for owner, mode in (12345, 0o700), (0, 0o1777):
        os.chown(".debug", owner, owner)
        os.chmod(".debug", mode)
        record("--", "./app")
        same(os.listdir(".debug"), [])


def test_a_program_without_a_build_id_has_names_until_it_changes():
    build("app", "first", NO_ID)
    build("other", "second", NO_ID)
    record("--", "./app")
    same(names(), {"first"})
    run("cp", "--parents", os.path.abspath("app"), ".")
    run("cp", "-p", "other", "app")
    unnamed("without a build id, and has changed since")
    same(names("--symfs", "."), {"first"})
    contains(markrec("script", "--symfs", ".").err, "is taken on trust")


def test_symfs_has_programs_and_debug_files_and_is_checked_too():
    build("app", "first", "-g")
    record("-N", "--", "./app")
    number, copy = build_id("app"), f"root/{os.getcwd()}/app"
    build(copy, "wrong")
    os.rename("app", "whole")
    unnamed("No such file", "--symfs", "root")

    run("strip", "-o", copy, "whole")
    same(names("--symfs", "root"), set())
    debug = pathlib.Path(f"root/usr/lib/debug/.build-id/{number[:2]}/{number[2:]}.debug")
    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", "whole", debug)
    same(names("--symfs", "root"), {"first"})
    contains(markrec("report", "--symfs", "none", status=2).err, "needs a directory")


def test_a_program_that_is_stripped_later_has_the_caches_names():
    build("app", "first")
    record("--", "./app")
    run("strip", "app")
    same(names(), {"first"})


def test_debuginfod_is_asked_only_with_the_option():
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    build("app", "served", "-g")
    record("-N", "--", "./app")
    served = pathlib.Path(f"buildid/{build_id('app')}")
    served.mkdir(parents=True)
    run("strip", "-o", served / "executable", "app")
    os.rename("app", served / "debuginfo")
    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    own = {"HOME": os.getcwd(), "DEBUGINFOD_CACHE_PATH": os.path.abspath("downloads")}

    assert "spin_" not in markrec("script", env=own | {"DEBUGINFOD_URLS": url}).out
    same(asked, [])
    contains(markrec("script", f"--debuginfod={url}", env=own).out, " spin_served+")
    contains(asked, f"/{served}/executable")
    contains(markrec("script", "--debuginfod", env=own, status=2).err, "has no server to ask")
    server.shutdown()


def rewrite(source, change):
    recording = Recording.parse(pathlib.Path(source).read_bytes())
    change(recording)
    pathlib.Path("changed.data").write_bytes(recording.plain())
    return markrec("script", "-i", "changed.data")


def set_text(bit, text):
    return lambda recording: recording.features.update({bit: b"\x08\0\0\0" + text.ljust(8, b"\0")})


def refused(script):
    contains(script.err, "another kernel")
    assert "schedule" not in script.out


def test_a_kernel_without_a_build_id_must_be_the_running_one():
    use_own_cache()
    run(*PERF_RECORD, "-B", "-o", "perf.data", *KERNEL)
    contains(markrec("script").out, "schedule")
    refused(rewrite("perf.data", set_text(RELEASE, b"4.9.0")))
    refused(rewrite("perf.data", set_text(HOSTNAME, b"another")))
    refused(rewrite("perf.data", lambda recording: recording.features.pop(RELEASE)))


def test_another_kernel_has_names_only_from_the_cache():
    use_own_cache()
    markrec(*KERNEL)
    (own,) = pathlib.Path(".debug/[kernel.kallsyms]").iterdir()
    other = "ee" * (len(own.name) // 2)
    ids = bytes.fromhex(own.name), bytes.fromhex(other)

    def change_id(recording):
        recording.data = recording.data.replace(*ids)
        recording.features = {bit: old.replace(*ids) for bit, old in recording.features.items()}

    run(*PERF_RECORD, "--buildid-mmap", "-o", "in-records.data", *KERNEL)
    for source in "in-records.data", "perf.data":
        refused(rewrite(source, change_id))
    os.makedirs(".debug/.build-id/ee", exist_ok=True)
    os.symlink(own.absolute(), f".debug/.build-id/ee/{other[2:]}")
    contains(rewrite("perf.data", change_id).out, "schedule")


run_tests()
