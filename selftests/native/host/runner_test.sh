#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The runner fails what it should.
# shellcheck source=selftests/harness/tap.sh
. "$(dirname "$0")/../../harness/tap.sh"

# Runs a made-up test program, and leaves the result in "log".
run_fake() {
	printf '#!/bin/sh\n%s\n' "$1" >fake
	chmod +x fake
	TEST_TIMEOUT=1 "$TOP/selftests/harness/tap-run" ./fake >log
}

test_a_good_program_passes() {
	run_fake 'echo 1..2; echo ok 1 a; echo ok 2 b'
	[[ $(grep -c '^ok' log) == 2 ]]
}

test_a_failure_fails() {
	fails run_fake 'echo 1..1; echo not ok 1 a'
	grep '^not ok 1 .* a$' log
}

test_a_skip_fails() {
	fails run_fake 'echo 1..1; echo "ok 1 # SKIP no reason"'
	grep '^not ok 1 .*SKIP' log
}

test_a_timeout_fails() {
	fails run_fake 'echo 1..1; echo ok 1 a; exec sleep 30'
	grep '^not ok .*timed out' log
}

test_zero_tests_fail() {
	fails run_fake 'echo 1..0'
	grep '^not ok .*ran no test' log
	fails "$TOP/selftests/harness/tap-run"
}

test_a_short_run_or_a_bad_status_fails() {
	fails run_fake 'echo 1..2; echo ok 1 a'
	grep '^not ok .*planned 2' log
	fails run_fake 'echo 1..1; echo ok 1 a; exit 3'
	grep '^not ok .*exited with 3' log
}

test_a_guest_that_does_not_boot_fails_the_run() {
	fails "$TOP/selftests/harness/run" "$PWD" "$PWD" 6.1 >log
	[[ $(tail -n 1 log) == "0 passed, 1 failed" ]]
}

run_tests
