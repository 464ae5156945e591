#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The installed library, as a program's build sees it.
# shellcheck source=selftests/harness/tap.sh
. "$(dirname "$0")/../../harness/tap.sh"

STRICT=(-O2 -Wall -Wextra -Wpedantic -Wshadow -Wformat=2 -Wconversion -Werror)

install_here() {
	make -s -C "$TOP" install-tools O="$BUILD" PREFIX=/opt/pm DESTDIR="$PWD/root"
	export PKG_CONFIG_SYSROOT_DIR=$PWD/root PKG_CONFIG_PATH=$PWD/root/opt/pm/lib/pkgconfig
	export LD_LIBRARY_PATH=$PWD/root/opt/pm/lib
	read -ra flags < <(pkg-config --cflags --libs perfmark)
}

test_install_tools_honours_prefix_and_destdir() {
	install_here
	diff <(cd root && find . ! -type d ! -path './opt/pm/share/[dm]*' | LC_ALL=C sort) - <<-EOF
		./opt/pm/bin/markrec
		./opt/pm/include/linux/perfmark.h
		./opt/pm/include/perfmark.h
		./opt/pm/lib/libperfmark.a
		./opt/pm/lib/libperfmark.so
		./opt/pm/lib/libperfmark.so.1
		./opt/pm/lib/pkgconfig/perfmark.pc
		./opt/pm/share/bash-completion/completions/markrec
	EOF
	ls root/opt/pm/share/{man/man1/markrec.1,doc/markrec/tutorial.md}
	grep -x prefix=/opt/pm "$PKG_CONFIG_PATH/perfmark.pc"
	root/opt/pm/bin/markrec --version
}

test_the_python_module_goes_into_a_virtual_environment_with_any_prefix() {
	/usr/bin/python3 -m venv --without-pip venv
	make -s -C "$TOP" install-python O="$BUILD" PREFIX="$PWD/opt" PYTHON="$PWD/venv/bin/python"
	venv/bin/python -I -c 'import perfmark; assert not perfmark.enabled()'
}

test_c99_and_cxx_programs_run_unchanged_when_nobody_listens() {
	install_here
	cc -std=c99 "${STRICT[@]}" "$TOP/selftests/harness/apps/quiet.c" "${flags[@]}" -o c99
	cc -std=c99 "${STRICT[@]}" "$TOP/selftests/harness/apps/quiet.c" "${flags[@]}" -static -o static
	c++ -std=c++11 "${STRICT[@]}" -x c++ "$TOP/selftests/harness/apps/quiet.c" "${flags[@]}" -o cxx
	for program in c99 static cxx; do
		[[ $("./$program" 2>&1) == "done" ]]
	done
}

test_disabled_calls_need_no_library_even_unoptimised() {
	cc -std=c99 "${STRICT[@]}" -O0 -DPERFMARK_DISABLE -I"$TOP/tools/lib" "$TOP/selftests/harness/apps/quiet.c"
	[[ $(./a.out) == "done" ]]
}

test_a_wrong_format_is_a_warning() {
	echo 'void f(void) { perf_marker_printf("%s", 1); }' >wrong.c
	cc -c -Wall -include "$TOP/tools/lib/perfmark.h" wrong.c 2>&1 | grep -e -Wformat
}

test_the_header_the_version_script_and_the_library_agree() {
	sed -n '/visibility push/,/visibility pop/p' "$TOP/tools/lib/perfmark.h" |
		grep -oP '^\w[^(]*\b\Kperf_marker\w*' | sort >declared
	grep -oP 'perf_marker\w*' "$TOP/tools/lib/libperfmark.map" | sort >listed
	nm -D --defined-only "$BUILD/lib/libperfmark.so" | grep -oP '\w+(?=@@PERFMARK_)' |
		grep -v ^PERFMARK_ | sort >exported
	grep -x perf_marker_printf declared
	diff declared listed
	diff declared exported
}

test_the_static_library_keeps_to_its_own_names() {
	nm -g --defined-only "$BUILD/lib/libperfmark.a" | grep '^[0-9a-f]* . ' >names
	fails grep -vE ' (perf_marker|perfmark_)\w*$' names
}

test_the_library_needs_only_libc() {
	readelf -d "$BUILD/lib/libperfmark.so" | grep NEEDED >needed
	fails grep -vE 'libc\.so|ld-linux' needed
}

run_tests
