# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A throwaway root to install into: this machine's files under an overlay, with the guests' two
# kernels as its own. Sourcing this restarts the test in a mount namespace, which ends with it.
# shellcheck source=selftests/harness/tap.sh
. "$(dirname "$0")/../../harness/tap.sh"

CACHE=$(realpath -m "${CACHE:-$TOP/.cache}")
DEBS=$CACHE/debs/packages-test

if [[ ${1-} != --unshared ]]; then
	unshare --mount true ||
		give_up "cannot make a throwaway root: that takes root. try: make check-deep"
	exec unshare --mount "$0" --unshared
fi

# The builds here are a user's own, with none of the settings of the make that runs the tests.
unset MAKEFLAGS MAKELEVEL MFLAGS O KDIR CFLAGS LDFLAGS WERROR
WORK=$(mktemp -d)
chmod 755 "$WORK"
export TMPDIR=$WORK

release_of() {
	cat "$CACHE/guest/$1/release"
}

# A clone of the tree as it is now, committed or not, without what lies about at its top.
clone_to() {
	local git=(git --git-dir "$WORK/origin.git" --work-tree "$TOP")
	git init -q --bare "$WORK/origin.git"
	"${git[@]}" add "$TOP"/{.ci,.clang-*,.gitignore,COPYING,Documentation,Kbuild,Makefile,README.md} \
		"$TOP"/{module,selftests,tools,uapi}
	"${git[@]}" -c user.name=test -c user.email=test@perfmark.invalid commit -qm test
	git clone -q "$WORK/origin.git" "$1"
}

# Whatever a package might try, it cannot load a module into this machine's kernel.
in_root() {
	setpriv --bounding-set=-sys_module chroot "$ROOT" env -i -C "$PWD" HOME=/root \
		PERF_BUILDID_DIR=/tmp/build-ids PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$@"
}

mount_root() {
	mkdir "$LAYER"
	mount -t tmpfs tmpfs "$LAYER"
	mkdir -m 755 "$ROOT" "$LAYER"/{upper,work}
	mount -t overlay -o "lowerdir=/,upperdir=$LAYER/upper,workdir=$LAYER/work" overlay "$ROOT"

	mount -t proc proc "$ROOT/proc"
	mount --bind -o ro /sys "$ROOT/sys"
	mount -t tmpfs tmpfs "$ROOT/tmp"
	mount -t tmpfs tmpfs "$ROOT/dev"
	cp -a /dev/{null,zero,random,urandom,fd,stdin,stdout,stderr} "$ROOT/dev"
	mkdir -m 1777 "$ROOT/dev/shm"
	mount --bind -o X-mount.mkdir,ro "$CACHE" "$ROOT$CACHE"
	mount --bind -o X-mount.mkdir "$TMPDIR" "$ROOT$TMPDIR"
}

# Makes a root that has kmod, and lasts until the script ends.
make_root() {
	local kernel release
	LAYER=$(mktemp -u) ROOT=$LAYER/root
	mount_root

	# This machine may have perfmark, or kernels of its own. The man pages' index takes long.
	in_root dpkg --purge markrec libperfmark1 libperfmark-dev python3-perfmark perfmark-dkms
	make -s -C "$TOP" uninstall-tools DESTDIR="$ROOT"
	in_root rm -rf /lib/modules /var/lib/dkms /var/lib/man-db/auto-update

	in_root dpkg --install "$DEBS"/{libkmod2,kmod}_*.deb
	for kernel in 6.1 6.12; do
		release=$(release_of $kernel)
		in_root mkdir -p "/lib/modules/$release"
		in_root ln -s "$(realpath "$CACHE/guest/$kernel/build")" "/lib/modules/$release/build"
		in_root touch "/lib/modules/$release"/modules.{order,builtin,builtin.modinfo}
		in_root depmod "$release"
	done
}

# Prints each path that the root has and this machine lacks, or the reverse, after its type.
differences() {
	local type path
	find "$LAYER/upper" -mindepth 1 -printf '%y /%P\n' | while read -r type path; do
		# An overlay marks what was removed with a device.
		[[ $type != c && (-e $path || -L $path) ]] || echo "$type $path"
	done | sort
}

# Uses nothing but what is installed in the root.
compile_record_and_report() {
	cp "$TOP/selftests/deep/packages/app.c" .
	# shellcheck disable=SC2016 # It is the root's shell that expands.
	in_root sh -c 'cc -o app app.c $(pkg-config --cflags --libs perfmark)'
	in_root markrec -- ./app
	in_root markrec report | tee report
	grep -E '^request +42 ' report
}
