#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The runner reports every kind of failure, enforces deadlines, and runs programs in parallel.
# shellcheck source=selftests/harness/tap.sh
. "$(dirname "$0")/../../harness/tap.sh"

# Makes a test program of each shell script, runs them, and leaves the TAP in "log".
run_fake() {
	local script fakes=()
	for script; do
		fakes+=("./fake${#fakes[@]}")
		printf '#!/bin/sh\n%s\n' "$script" >"${fakes[-1]}"
	done
	chmod +x "${fakes[@]}"
	"$TOP/selftests/harness/tap-run" "${fakes[@]}" >log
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
	TEST_TIMEOUT=3 fails run_fake 'echo 1..2; echo ok 1 a; sleep 1234'
	grep '^not ok .*timed out in its test number 2' log
	grep '^# still running: .* sleep 1234' log
}

test_output_that_is_no_result_does_not_put_off_the_deadline() {
	TEST_TIMEOUT=1 fails run_fake 'while echo okay; do sleep 0.1; done'
	grep '^not ok .*timed out in its test number 1' log
}

test_each_result_starts_a_new_deadline() {
	# shellcheck disable=SC2016 # The fake's shell expands it.
	TEST_TIMEOUT=4 run_fake 'echo 1..10; for n in $(seq 10); do sleep 0.5; echo ok $n a; done'
	[[ $(grep -c '^ok' log) == 10 ]]
}

test_no_daemon_outlives_its_program() {
	mkfifo started
	run_fake "setsid -f sh -c 'echo \$\$ >started; exec sleep 1234'
		cat started >pid; echo 1..1; echo ok 1 a"
	[[ -s pid && ! -e /proc/$(<pid) ]]
}

test_programs_run_at_once_and_report_in_order() {
	mkfifo meeting
	TEST_JOBS=2 fails run_fake 'cat meeting; sleep 0.2; echo 1..1; echo ok 1 first' \
		'echo 1..1; echo not ok 1 second; echo >meeting' 'echo 1..1; echo ok 1 third'
	diff <(grep ok log) - <<-EOF
		ok 1 ./fake0 first
		not ok 2 ./fake1 second
		ok 3 ./fake2 third
	EOF
}

test_programs_run_one_at_a_time_by_default() {
	local alone='mkdir running && sleep 0.1 && rmdir running && echo 1..1 && echo ok 1 a'
	run_fake "$alone" "$alone" "$alone"
	[[ $(grep -c '^ok' log) == 3 ]]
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
	ONLY='' fails "$TOP/selftests/harness/run" "$PWD" "$PWD" 6.1 >log
	[[ $(tail -n 1 log) == "0 passed, 1 failed" ]]
}

test_an_environment_without_its_guest_is_named_and_is_no_pass() {
	ONLY='' MISSING_GUESTS='6.12 arm64' fails "$TOP/selftests/harness/run" "$PWD" "$PWD" pmu >log
	grep '^# pmu: LEFT OUT, since there is no arm64 guest: guest/hardware' log
	[[ $(tail -n 1 log) == "0 passed, 0 failed" ]]
}

test_no_guest_can_be_had_on_another_architecture() {
	[[ $(setarch linux32 "$TOP/selftests/harness/vm/missing-guests" cache 6.12 arm64 2>log) == "6.12 arm64" ]]
	grep 'need an x86-64 machine' log
}

run_tests
