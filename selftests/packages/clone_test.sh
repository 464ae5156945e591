#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# From a git clone: make install, use it, sign the module, and make uninstall.
# shellcheck source=selftests/packages/root.sh
. "$(dirname "$0")/root.sh"

prepare() {
	fetch
	clone_to "$WORK/clone"
}

in_clone() {
	in_root make -sC "$WORK/clone" CFLAGS=-O0 KDIR="/lib/modules/$RELEASE/build" "$@"
}

sign_as_the_manual_says() {
	# shellcheck disable=SC2016 # These are Markdown's fences.
	sed -n '/^```sh$/,/^```$/{/^```/!p}' "$TOP/Documentation/install.md" >sign
	in_root KDIR="/lib/modules/$RELEASE/build" MODULE="$1" sh -e sign >signer
	[[ $(<signer) == perfmark ]]
}

test_it_installs_works_and_uninstalls() {
	make_root
	differences | grep -v ^d >before
	in_clone install

	compile_record_and_report
	sign_as_the_manual_says "$(in_root modinfo -k "$RELEASE" -n perfmark)"

	in_clone uninstall
	differences | grep -v ^d | diff before -
	differences | fails grep -E 'perfmark|markrec|updates'
	fails in_root grep -rl perfmark "/lib/modules/$RELEASE" /etc/ld.so.cache
}

test_a_staged_install_is_undone_and_spares_what_is_not_its_own() {
	local settings=(DESTDIR="$PWD/a stage" PREFIX=/opt/pm LIBDIR=/opt/pm/lib64)
	make_root
	install -D /dev/null "a stage/opt/pm/share/man/man1/other.1"
	install -D /dev/null "a stage/lib/modules/$RELEASE/updates/dkms/perfmark.ko"
	find "a stage" ! -type d | sort >before

	in_clone install "${settings[@]}"
	ls "a stage"/{opt/pm/lib64/libperfmark.so,lib/modules/"$RELEASE"/updates/perfmark.ko}
	in_clone uninstall "${settings[@]}"
	find "a stage" ! -type d | sort | diff before -
}

set_up prepare
RELEASE=$(release_of 6.1)
run_tests
