# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For tests that are scripts. Each function named test_* is a test, and runs in a directory of its
# own with "set -e". The script ends with run_tests.

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
export TOP

# A command after "!" never stops a script, so tests use this.
fails() {
	if "$@"; then
		echo "this should have failed: $*"
		return 1
	fi
}

# Ends the script as one failed test, with the reason.
give_up() {
	printf 'TAP version 13\nnot ok 1 %s\n1..1\n' "$1"
	exit 1
}

# Runs a function that all the tests depend on, with "set -e".
set_up() {
	local output status
	output=$(
		exec 2>&1
		set -ex -o pipefail
		"$1"
	)
	status=$?
	((status)) || return 0
	tail -n 30 <<<"$output" | sed 's/^/# /'
	give_up "$1 failed"
}

run_tests() {
	local name count=0 failed=0
	echo "TAP version 13"
	for name in $(compgen -A function test_); do
		output=$(
			exec 2>&1
			cd "$(mktemp -d)" || exit
			set -ex -o pipefail
			"$name"
		)
		status=$?
		if ((status)); then
			tail -n 30 <<<"$output" | sed 's/^/# /'
			echo -n "not "
			failed=1
		fi
		echo "ok $((++count)) ${name#test_}"
	done
	echo "1..$count"
	return "$failed"
}
