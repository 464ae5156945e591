#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Release 0.1 against this tree: its library under this markrec, and this library under its markrec.
# shellcheck source=selftests/harness/tap.sh
. "$(dirname "$0")/../../harness/tap.sh"

RELEASE=cec3d35
OLD=$(mktemp -d)
NEW_MARKREC=$BUILD/bin/markrec
OLD_MARKREC=$OLD/.build/bin/markrec

unset MAKEFLAGS MAKELEVEL MFLAGS O CFLAGS LDFLAGS WERROR
git -c safe.directory="$TOP" -C "$TOP" archive -o "$OLD/source.tar" $RELEASE tools uapi ||
	give_up "release 0.1 is built from commit $RELEASE, which this tree lacks. try: a full git clone"

# Usage: link_app NAME APP TREE LINKER-OPTION...
link_app() {
	cc -O2 -D_GNU_SOURCE -pthread -I"$3/tools/lib" -I"$TOP/selftests" -o "$OLD/$1" \
		"$TOP/selftests/harness/apps/$2.c" "${@:4}"
}

prepare() {
	local libraries=$OLD/.build/lib
	tar -xf "$OLD/source.tar" -C "$OLD"
	make -sC "$OLD/tools" CFLAGS=-O0 "$OLD_MARKREC" "$libraries"/libperfmark.{a,so}
	link_app old-static spinner "$OLD" -static "$libraries/libperfmark.a"
	link_app old-shared spinner "$OLD" -L"$libraries" -lperfmark
	link_app old-servant servant "$OLD" -L"$libraries" -lperfmark
	link_app old-static-servant servant "$OLD" -s "$libraries/libperfmark.a"
	link_app old-static-spans ../../deep/packages/app "$OLD" -static "$libraries/libperfmark.a"
	link_app new-static-spans ../../deep/packages/app "$TOP" -static "$BUILD/lib/libperfmark.a"
	link_app new-static spinner "$TOP" -static "$BUILD/lib/libperfmark.a"
}

# Usage: record MARKREC OPTION... -- COMMAND... The spinner's 40 rounds are 320 markers.
record() {
	"$1" --transport=ring "${@:2}" 2>&1 | tee said
	grep -F 'markers: 320 written, 0 lost, 320 emitted' said
	"$NEW_MARKREC" script >lines
	[[ $(grep -c ' a$' lines) == 160 && $(grep -c ' b$' lines) == 160 ]]
}

# Usage: use_gates MARKREC PROGRAM
use_gates() {
	record "$1" -e cpu-clock --start-on a --stop-on b -- "$2" 40
	grep -F '; it ran for ' said
	grep -q spin_a lines
	record "$1" -e cpu-clock --start-on never -- "$2" 40
	fails grep spin_ lines
	# Nothing is sampled here unless the program's own thread asks for it.
	"$1" --transport=ring -e cpu-clock --only-in request -- "$2-spans" 2>&1 | tee said
	grep -F 'markers: 84 written, 0 lost' said
	grep -F '; it ran for ' said
	fails grep -F 'sampled nothing' said
}

# Each of the four threads must have markers and samples under the same tid.
use_a_pid_namespace() {
	record "$1" -e cpu-clock -- unshare --pid --fork --mount-proc "$2" 40
	perf script -F tid,event | sort -u >tids
	[[ $(awk '/marker/ { print $1 }' tids | grep -wf - tids | grep -c cpu-clock) == 4 ]]
}

test_an_old_static_program_under_this_markrec() {
	record "$NEW_MARKREC" -e none -- "$OLD/old-static" 40
	use_gates "$NEW_MARKREC" "$OLD/old-static"
	use_a_pid_namespace "$NEW_MARKREC" "$OLD/old-static"
}

test_old_and_new_programs_in_one_recording() {
	record "$NEW_MARKREC" -e none -- sh -c "$OLD/old-static 20 & $OLD/new-static 20; wait"
}

test_an_old_program_with_either_shared_library() {
	LD_LIBRARY_PATH=$OLD/.build/lib record "$NEW_MARKREC" -e none -- "$OLD/old-shared" 40
	record "$NEW_MARKREC" -e none -- env -i LD_LIBRARY_PATH="$BUILD/lib" "$OLD/old-shared" 40
}

test_a_new_program_under_the_old_markrec() {
	record "$OLD_MARKREC" -e none -- "$OLD/new-static" 40
	use_gates "$OLD_MARKREC" "$OLD/new-static"
	use_a_pid_namespace "$OLD_MARKREC" "$OLD/new-static"
}

test_an_old_program_that_has_lost_the_environment_is_named() {
	for program in old-static old-shared; do
		"$NEW_MARKREC" --transport=ring -e none -- \
			env -i LD_LIBRARY_PATH="$OLD/.build/lib" "$OLD/$program" 1 2>said
		grep -F 'markers: 0 written, an unknown number lost' said
		grep "markers of $program .* release 0.1" said
	done
}

test_a_running_program_with_the_old_library_is_named_and_the_old_markrec_reads_that_file() {
	mkfifo orders 'done'
	for program in old-servant old-static-servant; do
		LD_LIBRARY_PATH=$OLD/.build/lib "$OLD/$program" &
		echo . >orders
		read -r <'done'
		"$NEW_MARKREC" --transport=ring -p $! -- true 2>said
		echo q >orders
		grep -F "(pid $!) may be missing: its libperfmark is release 0.1" said
		wait $!
	done
	"$OLD_MARKREC" script
}

set_up prepare
run_tests
