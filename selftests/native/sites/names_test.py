#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Which function a name means, in which file, and what "markrec list functions" prints."""

import contextlib
import os
import pathlib
import re
import resource
import shutil
import subprocess

from sites import HOST, MACHINES, build, find, find_each, offsets_in, refused, symbols
from tap import contains, markrec, run, run_tests, same

MAIN = "int main(void) { return 0; }\n"
WAITS = "#include <unistd.h>\nint main(void) { char c; write(1, &c, 1); return read(0, &c, 1); }\n"


def function(name, kind=""):
    return f"{kind} __attribute__((noipa, used)) int {name}(int n) {{ return n + 1; }}\n"


def check_entries(path, name, *wanted, where=None):
    """The name must give just the functions with those symbols. Returns the notes."""
    targets, notes = find("span", where or path, name)
    addresses, offset_of = symbols(path), offsets_in(path)
    entries = sorted(target.sites[0].offset for target in targets)
    same(entries, sorted({offset_of(addresses[symbol]) for symbol in wanted}))
    return notes


def found_in(where, name, **options):
    [target], _ = find("span", where, name, **options)
    return os.path.basename(target.path)


@contextlib.contextmanager
def running(*words):
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(1)
        yield process.pid


SHOP = """
#define KEEP __attribute__((noipa))
namespace shop {
KEEP int serve(int n) { return n + 1; }
KEEP int serve(const char *text, int n) { return text[n]; }
[[gnu::abi_tag("v2")]] KEEP int total(int n) { return n * 3; }
template <class T> KEEP T twice(T n) { return n + n; }
template int twice(int);
struct Base { int n; };
struct Cart : virtual Base { Cart(); int operator[](int); };
Cart::Cart() { n = 1; }
int Cart::operator[](int i) { return n + i; }
static inline int tiny(int n) { return serve(n) * 5; }
int checkout(int n) { return tiny(n) + 2; }
}
int main() {}
"""


def test_cpp_names():
    path = build("shop", {"shop.cc": SHOP}, "-g")
    check_entries(path, "shop::total", "_ZN4shop5totalB2v2Ei")
    check_entries(path, "shop::serve(int)", "_ZN4shop5serveEi")
    check_entries(path, "shop::serve(char const *,int)", "_ZN4shop5serveEPKci")
    check_entries(path, "_ZN4shop5serveEi", "_ZN4shop5serveEi")
    check_entries(path, "shop::twice<int>", "_ZN4shop5twiceIiEET_S1_")
    check_entries(path, "shop::Cart::operator[]", "_ZN4shop4CartixEi")
    check_entries(path, "shop::Cart::Cart", "_ZN4shop4CartC1Ev", "_ZN4shop4CartC2Ev")
    check_entries(path, "shop::s*", "_ZN4shop5serveEi", "_ZN4shop5serveEPKci")
    same(find("span", path, "_ZN4shop5serveEi")[0][0].name, "shop::serve")

    overloads = ["shop::serve(int)", "shop::serve(char const*, int)"]
    same(refused("span", path, "shop::serve", "ambiguous"), overloads)
    same(refused("span", path, "serve", "no function is named serve"), overloads)
    same(refused("span", path, "shop::serve(long)"), overloads)
    same(refused("span", path, "shop::twice"), ["shop::twice<int>"])
    same(refused("span", path, "shop::totl"), ["shop::total"])
    same(refused("span", path, "shop::tiny", "only inlined")[0], "shop::checkout")


def test_rust_names():
    legacy = [
        f"_ZN4shop4cart3add17h{digest}E" for digest in ("0123456789abcdef", "fedcba9876543210")
    ]
    legacy[1] += ".llvm.123"
    modern = "_RNvNtCs1234_4shop4cart5clear"
    method = "_RNvMNtCs1234_4shop4cartNtB2_4Cart5total"
    generic = [f"_RINvNtCs1234_4shop4cart4find{argument}E" for argument in ("h", "FEm")]
    source = "".join(
        f'int f{i}(int) asm("{name}");\n' + function(f"f{i}")
        for i, name in enumerate([*legacy, modern, method, *generic])
    )
    path = build("rust", {"a.c": source + MAIN})
    check_entries(path, "shop::cart::add", *legacy)
    check_entries(path, "shop::cart::clear", modern)
    check_entries(path, "shop::cart::Cart::total", method)
    check_entries(path, "shop::cart::find", *generic)
    same(refused("span", path, "clear@rust"), ["shop::cart::clear"])


def test_statics_of_one_name_are_told_apart_by_address():
    sources = {name: function("helper", "static") for name in ("a.c", "b.c")}
    path = build("app", sources | {"main.c": MAIN})
    choices = refused("span", path, "helper", "ambiguous", "(helper in a.c)", "(helper in b.c)")
    entries = {find("span", path, choice)[0][0].sites[0].offset for choice in choices}
    same(len(entries), 2)

    path = build("app", sources | {"main.c": MAIN + function("helper")})
    [target], notes = find("span", path, "helper")
    same(target.sites[0].offset, offsets_in(path)(symbols(path, "-g")["helper"]))
    contains(notes, "another of that name")


CLONES = """
int serve(int, int), clone(int) asm("serve.constprop.0"), part(int) asm("split.part.0");
int renamed(int) asm("local.lto_priv.0"), rest(int) asm("gone.part.0");
int serve(int a, int b) { return a + b; }
int same(int, int) __attribute__((alias("serve")));
"""


def test_clones_are_targets_and_aliases_are_not():
    names = ["clone", "part", "renamed", "rest", "split"]
    path = build("app", {"a.c": CLONES + "".join(map(function, names)) + MAIN})
    check_entries(path, "serve", "serve", "serve.constprop.0")
    check_entries(path, "s[ae]*@app", "serve", "serve.constprop.0")
    same({target.name for target in find("span", path, "serve")[0]}, {"serve"})
    refused("span", path, "serve", "a copy of it with other arguments", fetch=["arg0"])
    same(
        find("span", path, "local", "arg0")[0][0].sites[0].fetches,
        ["%di:u64" if HOST == "x86_64" else "%x0:u64"],
    )
    contains(check_entries(path, "split", "split"), "go straight to split.part.0")
    same(refused("span", path, "gone", "only inlined")[0], "gone.part.0")
    check_entries(path, "gone.part.0", "gone.part.0")


def test_inlined_calls_are_noted():
    source = "int small(int n) { return n * 3; }\nint user(int n) { return small(n) + 1; }\n"
    path = build("app", {"a.c": source + MAIN}, "-g", "-gz")
    contains(check_entries(path, "small", "small"), "also inlined, for one into user")
    same(check_entries(path, "user", "user"), "")


def test_the_default_version_is_taken():
    pathlib.Path("map").write_text("V1 { local: old; new; }; V2 {} V1;")
    versions = 'asm(".symver old, api@V1; .symver new, api@@V2");\n'
    sources = {"a.c": function("old") + function("new") + versions}
    path = build("libv.so", sources, "-shared", "-fPIC", "-Wl,--version-script=map")
    run("strip", "-o", "stripped.so", path)
    for file in path, "./stripped.so":
        notes = check_entries(path, "api", "new", where=file)
        contains(notes, f"its older version, {symbols(path)['old']:#x}@")


def test_functions_that_a_span_cannot_follow():
    path = build("app", {"a.c": MAIN})
    for name in "setjmp", "vfork", "clone", "swapcontext":
        refused("span", path, name, "returns twice or switches stacks")
    source = (
        function("__sum_fast")
        + """
    static void *choose(void) { return __sum_fast; }
    int sum(int) __attribute__((ifunc("choose")));
    """
    )
    path = build("ifunc", {"a.c": source + MAIN})
    refused("span", path, "sum", "is an ifunc", "of: __sum_fast")


def test_go_functions_are_refused_but_not_the_c_beside_them():
    source = """
    asm(".type main.serve, @function; main.serve: ret; .size main.serve, . - main.serve");
    __attribute__((section(".go.buildinfo"))) char info[16] = "go";
    """
    path = build("app", {"a.c": source + function("in_c") + MAIN})
    for kind in "span", "mark":
        refused(kind, path, "main.serve", "it is a Go function")
    check_entries(path, "in_c", "in_c")
    run("strip", path)
    refused("span", path, "main.serve", "is a Go program")


def test_a_glob_has_a_limit():
    source = "".join(
        f".type f{i}, @function; f{i}: ret; .size f{i}, . - f{i}\n" for i in range(1001)
    )
    path = build("many.so", {"a.s": source}, "-shared", "-nostdlib")
    refused("span", path, "f*", "matches 1001 functions, and the limit is 1000")
    same(len(find("span", path, "f[1-9]*")[0]), 1000)
    refused("span", path, "g*", "no function matches g*")


def with_libraries():
    first = function("shared") + function("twice") + function("own") + function("one")
    second = function("shared", "static") + function("twice")
    build("libone.so.1", {"one.c": first}, "-shared", "-fPIC")
    build("libonemore.so", {"two.c": second}, "-shared", "-fPIC")
    linked = ["-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.", "-l:libone.so.1", "-lonemore"]
    return build("app", {"a.c": function("own", "static") + WAITS}, *linked)


def check_choice_of_file(where):
    same(found_in(where, "own"), "app")
    contains(find("span", where, "own")[1], "@libone.so.1, is not probed")
    same(found_in(where, "shared"), "libone.so.1")
    choices = refused("span", where, "twice", "2 files define it")
    same(sorted(found_in(where, choice) for choice in choices), ["libone.so.1", "libonemore.so"])
    for file in "libone", "libone.so", "./libone.so.1", os.path.abspath("libone.so.1"):
        same(found_in(where, f"twice@{file}"), "libone.so.1")
    same(found_in(where, "twice@libonem"), "libonemore.so")
    same(refused("span", where, "twice@libome", "is named libome")[0], "@libone.so.1")
    refused("span", where, "twice@./none", "cannot open ./none: No such file")

    refused("span", where, "later", "no function is named")
    same(found_in(where, "later@./plugin.so"), "plugin.so")


def test_the_choice_of_file_is_the_same_for_a_command_and_a_process():
    path = with_libraries()
    build("plugin.so", {"plugin.c": function("later")}, "-shared", "-fPIC")
    check_choice_of_file(path)
    with running(path) as first, running(path) as second:
        check_choice_of_file(f"{first},{second}")


def test_commands_are_found_as_exec_finds_them():
    with_libraries()
    os.mkdir("bin")
    os.symlink("../app", "bin/linked")
    scripts = {"direct": f"#! {os.getcwd()}/app -x", "by_env": "#!/usr/bin/env -S A=b linked -x"}
    for name, line in (scripts | {"loop": f"#!{os.getcwd()}/bin/loop"}).items():
        pathlib.Path("bin", name).write_text(f"{line}\n")
        os.chmod(f"bin/{name}", 0o755)
    for command in "linked", *scripts:
        same(found_in(command, "one", env={"PATH": f"/none:{os.getcwd()}/bin"}), "libone.so.1")
    refused("span", "bin/loop", "one", "more than 5 deep")
    refused("span", "no-such-command", "one", "no such command in PATH")
    refused("span", "./bin", "one", "not a regular file")
    same(found_in(build("static", {"a.c": MAIN}, "-static"), "malloc"), "static")


def test_a_programs_choice_of_loader_is_not_run():
    pathlib.Path("loader").write_text("#!/bin/sh\ntouch ran\n")
    os.chmod("loader", 0o755)
    path = build("app", {"a.c": MAIN}, f"-Wl,--dynamic-linker={os.getcwd()}/loader")
    contains(find("span", path, "main")[1], "not named like a dynamic loader")
    assert not os.path.exists("ran")


def test_other_kinds_of_file_are_refused_by_name():
    whole = pathlib.Path(build("app", {"a.c": MAIN})).read_bytes()
    for reason, content in {
        "32-bit": whole[:4] + b"\1" + whole[5:],
        "ELF machine 243": whole[:18] + b"\xf3" + whole[19:],
        "not an ELF file": b"text",
    }.items():
        pathlib.Path("other").write_bytes(content)
        refused("span", "./other", "main", "cannot probe ./other", reason)


def test_a_replaced_program_is_read_as_it_is_mapped():
    with running(build("app", {"a.c": function("before") + WAITS})) as pid:
        os.unlink("app")
        path = build("app", {"a.c": function("after") + WAITS})
        for file in "", "@app", f"@{os.path.abspath(path)}":
            same(found_in(pid, f"before{file}"), "app")
        refused("span", pid, "after", "no function is named")


def test_more_files_than_descriptors():
    build("lib0.so", {"a.c": function("in_all")}, "-shared", "-fPIC")
    for number in range(1, 100):
        shutil.copy("lib0.so", f"lib{number}.so")
    for name in "first", "last":
        build(f"lib{name}.so", {"a.c": function(f"in_{name}")}, "-shared", "-fPIC")
    linked = ["-lfirst", *(f"-l{number}" for number in range(100)), "-llast"]
    path = build("app", {"a.c": WAITS}, "-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.", *linked)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (50, 50))}
    with running(path) as pid:
        for name in "first", "last":
            same(found_in(pid, f"in_{name}", **limit), f"lib{name}.so")


def test_a_debug_file_gives_names_only_to_its_own_build():
    for build_id in "sha1", "none":
        for name, other in ("other", function("padding")), ("app", ""):
            sources = {"a.c": other + function("hidden", "static") + MAIN}
            build(name, sources, "-g", f"-Wl,--build-id={build_id}")
            run("objcopy", "--only-keep-debug", name, f"{name}.debug")
        run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app", "stripped")
        check_entries("app", "hidden", "hidden", where="./stripped")
        os.makedirs(".debug", exist_ok=True)
        os.rename("app.debug", ".debug/app.debug")
        check_entries("app", "hidden", "hidden", where="./stripped")
        os.rename("other.debug", ".debug/app.debug")
        refused("span", "./stripped", "hidden", "is stripped")


def test_arguments_follow_the_abi():
    wanted = {
        "x86_64": "%di %si %dx %cx %r8 %r9 $stack1 $stack2 $stack3 $stack4",
        "aarch64": "%x0 %x1 %x2 %x3 %x4 %x5 %x6 %x7 $stack0 $stack1",
    }
    for machine in MACHINES:
        path = build("a.so", {"a.c": function("f")}, "-shared", "-nostdlib", machine=machine)
        [target], _ = find("span", path, "f", *(f"arg{index}" for index in range(10)))
        same(target.sites[0].fetches, [f"{place}:u64" for place in wanted[machine].split()])


def test_each_listed_name_can_be_pasted():
    statics = {name: "static int f(int n) __attribute__((used));" for name in ("a.cc", "b.cc")}
    sources = {name: text + function("f", "static") for name, text in statics.items()}
    path = build("shop", sources | {"shop.cc": SHOP})
    lines = markrec("list", "functions", "shop").out.splitlines()
    names = [match[0] for line in lines if (match := re.match(r".*@shop\b", line))]
    assert any(line.endswith("@libc.so.6") for line in lines)

    entries = [
        target.sites[0].offset
        for targets, _ in find_each("mark", path, names).values()
        for target in targets
    ]
    offset_of = offsets_in(path)
    functions = re.findall(r": (\w+) +\d+ FUNC +\w+ +\w+ +\d", run("readelf", "-sW", path).out)
    same(sorted(entries), sorted({offset_of(int(address, 16)) for address in functions}))


def test_list_takes_a_filter_or_a_process_and_escapes_names():
    source = 'asm(".type \\"red\\033[31m\\", @function; \\"red\\033[31m\\": ret");\n'
    path = build("app", {"a.c": source + function("serve_one") + WAITS})
    same(markrec("list", "functions", path, "red?[[]*").out, "red\\x1b[31m@app\n")
    with running(path) as pid:
        same(markrec("list", "functions", "-p", pid, "rve_on").out, "serve_one@app\n")
    contains(markrec("list", "functions", path, "zzzz", status=1).err, "no function that matches")
    contains(markrec("list", "functions", "./none", status=1).err, "cannot read ./none")
    contains(markrec("list", "functions", "-p", 2**22 + 1, status=1).err, "no such process")
    contains(markrec("list", "usdt", status=1).err, "try: markrec list usdt FILE|-p PID")
    markrec("list", "sw", "-p", 1, status=2)
    contains(markrec("list", "functions", "cpu-clock").out, "cpu-clock")


run_tests()
