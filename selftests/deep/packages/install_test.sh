#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The three ways to install: a git clone, its tarball, and the Debian packages that an ordinary
# user makes from that. The tools are compiled once, for the packages. The other two ways hold the
# same sources, as a test checks, and take over those objects.
# shellcheck source=selftests/deep/packages/root.sh
. "$(dirname "$0")/root.sh"

BUILT=$WORK/unpacked/.build/deb
SOURCE=$BUILT/source

# An unoptimised build without debug information saves time.
export DEB_BUILD_OPTIONS=noopt DEB_CFLAGS_STRIP=-g

prepare() {
	clone_to "$WORK/clone"
	touch "$WORK/clone"/{perfmark.ko,module/main.o,tools/perf.data}
	make -C "$WORK/clone" dist
	mkdir "$WORK/unpacked"
	tar -xf "$WORK"/clone/.build/perfmark-*.tar.gz -C "$WORK/unpacked" --strip-components=1
	chown -R 65534 "$WORK/unpacked"
	setpriv --reuid=65534 --regid=65534 --clear-groups env -u TMPDIR HOME="$WORK/unpacked" \
		PATH=/usr/bin:/bin make -C "$WORK/unpacked" deb

	git clone -q "$WORK/clone" "$WORK/to-install"
	find "$WORK/to-install" -exec touch -d 2000-01-01 {} +
	cp -a "$SOURCE/.build" "$WORK/to-install"
}

# Runs make in the throwaway root with the packages' flags, so that nothing is compiled again.
make_source() {
	local flags
	flags=$(cd "$SOURCE" && DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --export=sh)
	in_root sh -ec "$flags"'; make "$@"' sh -sC "$SOURCE" KDIR="/lib/modules/$RELEASE/build" "$@"
}

# The clone is mounted over the unpacked tarball, because the build flags hold that path.
make_root_with_clone() {
	make_root
	mount --bind "$WORK/to-install" "$ROOT$SOURCE"
}

test_the_tarball_has_what_git_has_below_one_directory() {
	local version
	version=$(markrec --version)
	tar -tf "$WORK/clone/.build/perfmark-${version#markrec }.tar.gz" | grep -v '/$' | sort >packed
	git -C "$WORK/clone" ls-files | sed "s|^|perfmark-${version#markrec }/|" | sort | diff - packed
	diff -r -x .git -x .build -x perfmark.ko "$WORK/to-install" "$WORK/unpacked"
}

record_python() {
	in_root markrec -- python3 -B -c 'import perfmark; perfmark.span("request")(print)()'
	in_root markrec report | grep -E '^request +1 '
}

test_the_tarball_installs_and_works() {
	make_root
	make_source install-python
	compile_record_and_report
	record_python
	make_source uninstall-python
	fails in_root python3 -c 'import perfmark'
}

sign_as_the_manual_says() {
	# shellcheck disable=SC2016 # These are Markdown's fences.
	sed -n '/^```sh$/,/^```$/{/^```/!p}' "$TOP/Documentation/install.md" >sign
	in_root KDIR="/lib/modules/$RELEASE/build" MODULE="$1" sh -e sign >signer
	[[ $(<signer) == perfmark ]]
}

test_the_clone_installs_works_and_uninstalls() {
	make_root_with_clone
	differences | grep -v ^d >before
	make_source install

	compile_record_and_report
	sign_as_the_manual_says "$(in_root modinfo -k "$RELEASE" -n perfmark)"

	make_source uninstall
	differences | grep -v ^d | diff before -
	differences | fails grep -E 'perfmark|markrec|updates'
	fails in_root grep -rl perfmark "/lib/modules/$RELEASE" /etc/ld.so.cache
}

test_a_staged_install_is_undone_and_spares_what_is_not_its_own() {
	local settings=(DESTDIR="$PWD/a stage" PREFIX=/opt/pm LIBDIR=/opt/pm/lib64)
	make_root_with_clone
	install -D /dev/null "a stage/opt/pm/share/man/man1/other.1"
	install -D /dev/null "a stage/lib/modules/$RELEASE/updates/dkms/perfmark.ko"
	find "a stage" ! -type d | sort >before

	make_source install "${settings[@]}"
	ls "a stage"/{opt/pm/lib64/libperfmark.so,lib/modules/"$RELEASE"/updates/perfmark.ko}
	make_source uninstall "${settings[@]}"
	find "a stage" ! -type d | sort | diff before -
}

test_there_are_five_packages_and_lintian_has_no_error_or_warning() {
	basename -a "$BUILT"/*.deb | cut -d _ -f 1 | LC_ALL=C sort | paste -s -d ' ' >names
	[[ $(<names) == "libperfmark-dev libperfmark1 markrec perfmark-dkms python3-perfmark" ]]
	lintian --allow-root --fail-on error,warning "$BUILT"/*.changes
}

# Any attempt to load a module then leaves a file behind.
watch_for_loading() {
	local name
	for name in modprobe insmod; do
		in_root rm "/sbin/$name"
		printf '#!/bin/sh\ntouch /tried-to-load\n' | in_root install /dev/stdin "/sbin/$name"
	done
}

# The packaged markrec and library, with the module that DKMS built, and the example's udev rule.
use_in_a_guest() {
	mkdir guest
	dpkg-deb -x "$DEBS"/udev_*.deb guest
	cp "$ROOT/usr/bin/markrec" app guest/bin
	cp "$ROOT"/usr/lib/*/lib{perfmark.so.1,kmod.so.2} guest/lib
	cp "$ROOT/usr/share/doc/perfmark-dkms/examples/70-perfmark.rules" guest
	CPUS=1 "$TOP/selftests/harness/vm/boot" "$CACHE/guest/6.12" "$1" "$PWD/guest" \
		"$(<"$TOP/selftests/deep/packages/in-guest")" | tee said
	grep -E '^request +42 ' said
	grep -x '660 root perfmark' said
}

test_the_packages_install_work_and_leave_nothing() {
	local kernel module
	make_root
	in_root dpkg --install "$DEBS"/dkms_*.deb
	# Otherwise DKMS chooses which kernels to build for by this machine's running kernel.
	echo autoinstall_all_kernels=yes >>"$ROOT/etc/dkms/framework.conf"
	watch_for_loading
	differences >before

	in_root dpkg --install "$BUILT"/*.deb
	for kernel in 6.1 6.12; do
		module=$(in_root modinfo -k "$(release_of $kernel)" -n perfmark)
		[[ $(in_root modinfo -F vermagic "$module") == "$(release_of $kernel) "* ]]
		[[ $(in_root modinfo -F signer "$module") == DKMS* ]]
	done
	differences | fails grep -E 'tried-to-load|modules-load'
	compile_record_and_report
	record_python
	in_root man -w markrec perf_marker_end perfmark
	use_in_a_guest "$ROOT$module"

	in_root dpkg --purge markrec libperfmark1 libperfmark-dev python3-perfmark perfmark-dkms
	differences | grep -vE '/var/lib/dkms/mok\.(key|pub)$' | diff before -
	fails in_root grep -rl perfmark /lib/modules /etc/ld.so.cache /var/lib/dpkg/status
}

set_up prepare
RELEASE=$(release_of 6.1)
run_tests
