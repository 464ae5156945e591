// SPDX-License-Identifier: GPL-2.0
/* Markers from a program that was running before markrec, without the module. */
#include <sched.h>

#include "harness/scenario.h"
#include "harness/seccomp.h"
#include "harness/servant.h"
#include "harness/stream.h"
#include "harness/test.h"

#define ALL(count) "markers: " #count " written, 0 lost, "

/* The kilobytes of the servant's arenas that are resident, and its mappings of them. */
#define RESIDENT "$(awk '/RssShmem/ { print $2 }' /proc/$service/status)"
#define MAPPINGS "$(grep -c perfmark-arena /proc/$service/maps)"
#define NO_FILE_IS_LEFT "[[ -z $(ls -A /proc/$service/root/dev/shm) ]]\n"

static unsigned int count_own_names(struct stream stream)
{
	unsigned int count = 0;

	entries_for_each(entry, stream)
		count += !strcmp(entry->comm, entry->text);
	return count;
}

TEST(shared_and_static_programs_give_exactly_the_markers_between_attach_and_detach)
{
	static const char *const programs[] = { "$APPS/servant", "./servant" };

	for (int i = 0; i < ARRAY_SIZE(programs); i++) {
		const char *messages = shell_ok(SERVANT "SERVANT=%s serve env -i; orders m i\n"
							"attach -p $service; orders t m; detach\n"
							"orders m i q",
						programs[i]);

		EXPECT_CONTAINS(messages, ALL(5000));
		EXPECT_EQ(4000, count_own_names(stream_read()));
		EXPECT_EQ(1000, count_of(perf_read("script"), " tick\n"));
	}
}

TEST(a_program_that_marks_and_exits_at_once_loses_nothing)
{
	EXPECT_CONTAINS(shell_ok(SERVANT "serve; attach -p $service; kill -STOP $recorder\n"
					 "orders m q; wait $service; kill -CONT $recorder\n"
					 "wait $recorder; cat messages"),
			ALL(1000));
}

TEST(each_attach_gives_its_memory_back_and_reuses_the_address_space)
{
	const char *messages = shell_ok(SERVANT "serve " IN_CONTAINER(
		"") "; before=$(ls /proc/$service/fd)\n"
		    "for i in {1..5}; do\n"
		    "	attach -p $service; order M; ((" RESIDENT " > 64)); detach\n"
		    "	order i; ((" RESIDENT " <= 64 && " MAPPINGS " == 1))\n" NO_FILE_IS_LEFT
		    "done\n"
		    "[[ $(ls /proc/$service/fd) == \"$before\" ]]");

	EXPECT_EQ(5, count_of(messages, ALL(100000))) TH_LOG("%s", messages);
}

TEST(attaching_again_and_again_to_busy_threads_harms_neither_side)
{
	const char *messages = shell_ok(SERVANT "serve; orders b b b\n"
						"for i in {1..10}; do\n"
						"	attach -p $service; order t; detach\n"
						"	markrec script | grep -c ' [a-d]$'\n"
						"done; order q");

	EXPECT_EQ(10, count_of(messages, " written, 0 lost, ")) TH_LOG("%s", messages);
	EXPECT_EQ(10, count_of(messages, "\n4000\n"));
}

TEST(after_a_killed_recorder_the_program_is_quiet_and_the_next_one_clears_up)
{
	const char *messages = shell_ok(SERVANT "serve " IN_CONTAINER(
		"") "\n"
		    "for first in m .; do\n"
		    "	attach -p $service; order $first\n"
		    "	rm -r $(dirname $(grep -o '/dev/shm/markrec-.*' /proc/$recorder/maps))\n"
		    "	kill -9 $recorder; wait $recorder || :\n"
		    "	[[ $first == . ]] || { before=" RESIDENT "; orders M i; ((" RESIDENT
		    " == before)); }\n"
		    "	attach -p $service; order m; detach\n" NO_FILE_IS_LEFT "done");

	EXPECT_EQ(2, count_of(messages, ALL(1000))) TH_LOG("%s", messages);
}

TEST(threads_in_containers_have_the_recorders_ids)
{
	static const char *const launchers[] = {
		IN_CONTAINER(""),
		IN_CONTAINER("") AS_NOBODY,
		AS_NOBODY "unshare --map-root-user " IN_CONTAINER(""),
		AS_NOBODY,
	};

	for (int i = 0; i < ARRAY_SIZE(launchers); i++) {
		const char *messages = shell_ok(
			SERVANT
			"serve %s; attach -p $service; orders m t; detach; echo $service >pid",
			launchers[i]);
		const struct stream stream = stream_read();
		const int pid = atoi(shell_ok("cat pid"));

		EXPECT_CONTAINS(messages, ALL(5000));
		EXPECT_EQ(4000, count_own_names(stream)) TH_LOG("%s", launchers[i]);
		entries_for_each(entry, stream)
			ASSERT_EQ(pid, entry->pid);
	}
}

TEST(an_ordinary_user_attaches_to_their_own_program)
{
	EXPECT_CONTAINS(shell_ok(SERVANT "cp $BUILD/bin/markrec recorder; chmod a+rwx .\n"
					 "serve " AS_NOBODY "; RECORDER='" AS_NOBODY "./recorder'\n"
					 "attach --transport=ring -p $service; order m; detach"),
			ALL(1000));
}

TEST(an_offer_outlasts_a_change_of_user_and_serves_a_confined_child)
{
	EXPECT_CONTAINS(shell_ok(SERVANT "serve; attach -p $service; order f; detach"), ALL(1000));
	EXPECT_CONTAINS(shell_ok(SERVANT "serve; attach -p $service; orders u m; detach"),
			ALL(1000));
}

TEST(only_the_target_gives_markers)
{
	const char *messages =
		shell_ok(SERVANT "serve; order F\n"
				 "attach -p $service; orders m w; detach\n"
				 "attach --children -p $service; orders m w w; detach\n"
				 "attach -t $service; orders m t f m w; detach; order q");

	EXPECT_TRUE(g_regex_match_simple(ALL(1000) ".*" ALL(3000) ".*" ALL(2000), messages,
					 G_REGEX_DOTALL, 0))
	TH_LOG("%s", messages);
}

TEST(children_that_come_and_go_during_the_attach_are_no_loss)
{
	const char *messages =
		shell_ok(SERVANT "serve; order B; attach -p $service; order m; detach");

	EXPECT_CONTAINS(messages, " written, 0 lost, ");
}

TEST(a_program_that_the_target_starts_is_recorded_from_its_first_marker)
{
	EXPECT_CONTAINS(shell_ok(SERVANT "mkfifo go; sh -c 'cat go; env -i $APPS/spinner 1; :' &\n"
					 "attach -p $!; echo >go; wait $recorder; cat messages"),
			ALL(8));
}

/*
 * The servant descends from the first target through a child that is no part of it. It has a ring
 * by the time it is declined, which it must not go on using.
 */
TEST(a_bystander_that_connects_is_declined_and_can_still_be_attached_to)
{
	const char *messages = shell_ok(
		SERVANT
		"mkfifo go; sh -c 'sh -c \"echo \\$\\$ >child; cat go; exec ./servant\"; :' &\n"
		"await child; service=$(<child); attach -o first.data -p $!\n"
		"kill -STOP $recorder; echo >go; order m; kill -CONT $recorder\n"
		"tell ping; tell ping; ((" MAPPINGS " == 1))\n"
		"mkfifo ctl2 ack2; exec {ack2}<>ack2\n"
		"markrec -e none --control fifo:ctl2,ack2 -p $service 2>second & second=$!\n"
		"echo ping >ctl2; read -u $ack2; order m; echo stop >ctl2; wait $second; detach");

	EXPECT_CONTAINS(messages, ALL(0));
	EXPECT_CONTAINS(shell_ok("cat second"), ALL(1000));
}

/* The program has the static library, and order 'd' marks through the shared one. */
TEST(each_copy_of_the_library_in_a_process_is_found)
{
	EXPECT_CONTAINS(shell_ok(SERVANT "SERVANT=$APPS/servant-mixed\n"
					 "serve env LD_PRELOAD=$APPS/../../lib/libperfmark.so\n"
					 "attach -p $service; orders m d; detach"),
			ALL(1001));
}

/* Both copies now use the program's pointer, which a byte of each one's value would make wild. */
TEST(only_one_copy_has_an_inline_check_that_is_shared)
{
	EXPECT_CONTAINS(shell_ok(SERVANT "SERVANT=$APPS/servant-exporting\n"
					 "serve env LD_PRELOAD=$APPS/../../lib/libperfmark.so\n"
					 "orders m i; attach -p $service; orders o m d; detach\n"
					 "orders d i"),
			ALL(1001));
}

TEST(a_library_that_was_replaced_on_disk_is_found)
{
	EXPECT_CONTAINS(shell_ok(SERVANT "serve; rm servant; attach -p $service; order m; detach"),
			ALL(1000));
}

TEST(a_target_without_the_library_is_said_to_be_so)
{
	const char *messages =
		shell_ok("mkfifo go; sh -c 'echo >ready; read line <go' & await ready\n"
			 "markrec -e none -p $! -- true 2>&1; echo >go");

	EXPECT_CONTAINS(messages, "found libperfmark in no process of the target\ntry: --span");
}

#define EXPECT_NAMED(messages, reason)                        \
	do {                                                  \
		EXPECT_CONTAINS(messages, "of servant (pid"); \
		EXPECT_CONTAINS(messages, reason);            \
		EXPECT_LACKS(messages, " 0 lost, ");          \
	} while (0)

TEST(a_filter_that_the_program_added_is_respected_unless_forced)
{
	const char *before =
		shell_ok(SERVANT "serve; order k; attach -p $service; orders m i; detach");
	/* Its offer is open when it adds the filter. markrec must answer in 50 ms on a busy machine. */
	const char *after = shell_ok(SERVANT "RECORDER='nice -n -20 markrec'\n"
					     "serve; attach -p $service; orders k m i; detach");

	EXPECT_NAMED(before,
		     "seccomp filter, which might kill it for attaching\ntry: --force-attach");
	EXPECT_NAMED(after, "seccomp filter");
	EXPECT_CONTAINS(
		shell_ok(SERVANT
			 "serve; order s; attach --force-attach -p $service; order m; detach"),
		ALL(1000));
}

/* The offer has lapsed after two whole seconds of the clock. */
TEST(the_offer_of_a_recorder_that_has_long_been_silent_is_not_taken)
{
	const char *messages =
		shell_ok(SERVANT "serve; attach -p $service; kill -STOP $recorder\n"
				 "sleep 3; orders k m i; kill -CONT $recorder; detach");

	EXPECT_NAMED(messages, "stopped or blocked for seconds");
}

SCENARIO(confines)
{
	static const int fatal[] = { SYS_socket, SYS_memfd_create, SYS_ftruncate, SYS_mremap };

	for (int i = 0; i < ARRAY_SIZE(fatal); i++)
		seccomp_answer(fatal[i], SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	execl(argument, argument, NULL);
}

TEST(a_filter_that_the_program_was_loaded_under_is_no_obstacle)
{
	EXPECT_CONTAINS(
		shell_ok(SERVANT "serve $SELF confines; attach -p $service; orders m t; detach"),
		ALL(5000));
}

TEST(a_program_that_cannot_take_an_offer_is_named)
{
	const char *jailed =
		shell_ok(SERVANT "serve; order c; attach -p $service; order m; detach");
	const char *late = shell_ok(SERVANT "serve; attach -p $service; orders c m; detach");
	const char *full = shell_ok(SERVANT "serve; order n; attach -p $service; order m; detach");

	EXPECT_NAMED(jailed, "no tmpfs at /dev/shm");
	EXPECT_NAMED(late, "changed its root directory");
	EXPECT_NAMED(full, "Too many open files");
	EXPECT_CONTAINS(full, "0 written, at least 1000 lost");
}

/* markrec is stopped, so it cannot read the program's own count before the exit. */
TEST(so_is_one_that_fails_to_or_is_late_and_exits_at_once)
{
	static const char *const lives[] = { "c m", "n m N m m" };

	for (int i = 0; i < ARRAY_SIZE(lives); i++) {
		const char *messages = shell_ok(
			SERVANT "serve; attach -p $service; kill -STOP $recorder; orders %s q\n"
				"wait $service; kill -CONT $recorder; wait $recorder; cat messages",
			lives[i]);

		EXPECT_NAMED(messages, i ? "short of descriptors" : "without having opened");
	}
}

TEST(a_shortage_at_one_attach_does_not_delay_the_next)
{
	EXPECT_CONTAINS(shell_ok(SERVANT "serve; order n; attach -p $service; order m; detach\n"
					 "order N; attach -p $service; order m; detach"),
			ALL(1000));
}

TEST(a_second_recorder_is_told_of_the_first_which_loses_nothing)
{
	for (const char *first = "m."; *first; first++) {
		const char *messages = shell_ok(
			SERVANT "serve; attach -p $service; order %c\n"
				"markrec -e none -o second.data -p $service -- true 2>second\n"
				"order m; detach",
			*first);

		EXPECT_CONTAINS(messages, *first == 'm' ? ALL(2000) : ALL(1000));
		EXPECT_NAMED(shell_ok("cat second"), "another markrec has its rings");
	}
}

#define ARENA "$(echo /proc/$service/root/dev/shm/perfmark-arena-*/*)"

TEST(other_users_cannot_find_an_offered_arena_and_root_creates_it_as_the_programs_user)
{
	shell_ok(SERVANT "serve setpriv --reuid=1 --regid=1 --clear-groups\n"
			 "attach -p $service; order m\n"
			 "file=$(grep -o '/dev/shm/perfmark-arena.*' /proc/$service/maps)\n"
			 "[[ $(stat -c %%u:%%g $file ${file%%/*}) == 1:1?1:1 ]]\n"
			 "if " AS_NOBODY "ls ${file%%/*}; then exit 1; fi\n"
			 "if " AS_NOBODY "cat /proc/$service/maps; then exit 1; fi\n"
			 "detach; [[ ! -e ${file%%/*} ]]");
}

TEST(a_truncated_arena_does_not_stop_the_recorder)
{
	const char *messages = shell_ok(
		SERVANT "serve " IN_CONTAINER("") "; attach -p $service\n"
						  "order m; tell ping; truncate -s 0 " ARENA "\n"
						  "tell ping; detach");

	EXPECT_NAMED(messages, "was truncated");
	EXPECT_CONTAINS(messages, "markers: 1000 written");
}

/* The link's target exists outside the jail, where root must not follow it. */
TEST(a_link_in_the_programs_root_leads_the_recorder_nowhere_else)
{
	const char *messages = shell_ok(
		SERVANT
		"mkdir dev outside; ln -s $PWD/outside dev/shm\n"
		"serve unshare --mount sh -c 'mount -t tmpfs none outside; exec \"$@\"' sh\n"
		"nsenter -t $service -m sleep 1000 & holder=$!\n"
		"order c; attach -p $service; order m\n"
		"until [[ $(</proc/$holder/comm) == sleep ]]; do sleep 0.01; done\n"
		"ls -A /proc/$holder/root$PWD/outside outside >found; kill $holder; detach");

	EXPECT_NAMED(messages, "no tmpfs at /dev/shm");
	EXPECT_LACKS(shell_ok("cat found"), "perfmark");
}

TEST(root_creates_nothing_where_the_program_could_not)
{
	const char *messages = shell_ok(SERVANT "serve " IN_CONTAINER("-o mode=755") AS_NOBODY
					"\n"
					"attach -p $service; order m\n" NO_FILE_IS_LEFT "detach");

	EXPECT_NAMED(messages, "that all may write to");
}

TEST_HARNESS_MAIN
