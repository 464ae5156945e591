# SPDX-License-Identifier: GPL-2.0
# Userspace under the sanitizers, and the fuzzers. Documentation/testing.md has the details.
include ../../../tools/config.mk

CLANG ?= clang
S := $(O)/sanitize

# Left out: the first four cap or measure memory, and the last crashes libtraceevent on purpose.
UNFIT := report/limits_test.py ring/limits_test.c ring/shortage_test.c unit/damage_test.c unit/tracepoint_test.c
# It preloads a library, and ASan's runtime must come first.
UNFIT += ring/quirks_test.c
# The interpreter cannot load an instrumented library.
UNFIT += ring/python_test.py

# QUICK=1 leaves out these slow programs and Python tests, whose code paths the others cover.
ifdef QUICK
UNFIT += ring/gates_test.c ring/control_test.c sites/libc_test.py
LONG := no_damage no_view_steers none_injected identical_runs among_many any_begins firefox chrome \
	one_span_alone cut_file groups_members neither_a_handlers the_holdoff keep_normal \
	without_a_trigger a_crash_leaves begin_with_no_end oldest_files weighted_by \
	snapshots_are_compressed
export LEAVE_OUT := $(shell echo $(LONG) | tr ' ' '|')
endif

tests_in = $(patsubst ../../$(1)/%,%,$(wildcard $(patsubst %,../../$(1)/%/*_test.*,$(2))))
TESTS := $(filter-out $(UNFIT),$(call tests_in,native,unit report sites ring) $(call tests_in,both,lib))
TESTS += sanitize/threads_test.py fuzz/fuzz_test.py
PICKED := $(shell printf '%s\n' $(TESTS) | grep -E '$(or $(ONLY),.)')

# Only the recorder is instrumented for these. Their programs count page faults, forbid system calls,
# take away address space or fork beside threads, none of which a sanitizer's runtime can bear.
BARE := $(patsubst %,ring/%_test.c,attach control daemon distrust lifetime machine running) lib/survival_test.c

PLAIN := $(patsubst %.c,$(O)/tests/%,$(filter $(BARE),$(PICKED)))
COMPILED := $(patsubst %.c,$(S)/tests/%,$(filter-out $(BARE),$(filter %.c,$(PICKED))))
SCRIPTED := $(wildcard $(addprefix $(TOP)/selftests/*/,$(filter-out %.c,$(PICKED))))
APPS := $(addprefix $(S)/tests/apps/,spinner rare_slow watchdog keep_slow sites)
FUZZERS := $(patsubst ../fuzz/%_fuzzer.c,$(S)/fuzz/%,$(wildcard ../fuzz/*_fuzzer.c))

.PHONY: check fuzz programs tools test-programs
check:
	@$(SCRIPTS)/need-packages build test sanitize
	@$(MAKE) $(JOBS) -s programs >&2
	@CACHE=$(CACHE) ./run $(S) $(COMPILED) $(PLAIN) $(SCRIPTED)

fuzz:
	@$(MAKE) check ONLY=fuzz/

# One build serves the tests and the fuzzers. The runtime is shared, since libperfmark.so may leave
# no symbol undefined.
ASAN_CFLAGS := -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all
ASAN_LDFLAGS = -shared-libasan -Wl,-rpath,$(shell $(CLANG) -print-runtime-dir) $(S)/options.o
instrumented = O=$(S) CC=$(CLANG) CFLAGS='$(ASAN_CFLAGS) $(1)' LDFLAGS='$(ASAN_LDFLAGS)'
TEST_CFLAGS := -fsanitize-ignorelist=$(CURDIR)/uninstrumented -Wno-unknown-attributes \
	-fno-sanitize=pointer-overflow
CLANG_COMPILE = $(CLANG) $(BASE_CFLAGS) $(WARNINGS) -Wno-missing-prototypes -I../..

$(S)/options.o: options.c
	$(call step,CC) $(CLANG_COMPILE) -fPIC -DREPORTS='"$(S)/reports"' -c -o $@ $<

tools: $(S)/options.o
	@$(MAKE) -C ../.. $(HARNESS) $(CACHE)/profiler-cli
	@$(MAKE) -C $(TOP)/tools $(call instrumented,-O1 -fsanitize=fuzzer-no-link) $(S)/bin/markrec \
		$(S)/lib/libperfmark.a $(S)/examples/shop

# In makes of their own, which see the tools' files as they are once built.
programs: tools
	@$(MAKE) -C ../.. $(call instrumented,$(TEST_CFLAGS)) \
		$(S)/obj/selftests/support.a $(COMPILED) $(APPS)
	$(if $(PLAIN),@$(MAKE) -C ../.. programs)
	@$(MAKE) test-programs

test-programs: $(FUZZERS) $(S)/canary $(S)/tsan/canary $(S)/tsan/threads
	@:

# Each __wrap_NAME in a program takes the place of NAME.
wraps_in = $(shell grep -o '__wrap_[a-z_]*' $(1) | sort -u | sed 's/^__wrap_/-Wl,--wrap=/')

$(S)/canary: canary.c $(S)/options.o
	$(call step,CC) $(CLANG_COMPILE) $(ASAN_CFLAGS) $(ASAN_LDFLAGS) -pthread -o $@ $<

$(S)/tsan/threads: $(wildcard $(TOP)/tools/lib/*.[ch])
$(S)/tsan/%: %.c $(S)/options.o
	$(call step,CC) $(CLANG_COMPILE) -O1 -g -fsanitize=thread -pthread $(call wraps_in,$<) \
		-o $@ $(filter-out %.h,$^)

$(FUZZERS): $(S)/fuzz/%: ../fuzz/%_fuzzer.c $(wildcard ../fuzz/*.h) $(S)/bin/markrec
	$(call step,CC) $(CLANG_COMPILE) $(MARKREC_CFLAGS) $(ASAN_CFLAGS) -O1 -fsanitize=fuzzer \
		$(ASAN_LDFLAGS) $(call wraps_in,$<) -o $@ $< \
		$(S)/obj/selftests/support.a $(S)/lib/libperfmark.a $(MARKREC_LIBS)
