# SPDX-License-Identifier: GPL-2.0
# Builds and runs the tests. Documentation/testing.md has the details.
include ../tools/config.mk

GUEST ?= 6.12
GUESTS := arm64 6.1 6.12
DEEP_GUESTS := debug 6.1-rt newest
ALL_GUESTS := $(GUESTS) $(DEEP_GUESTS) 6.12-rt
# Outside the checkout, since it takes minutes to build.
KERNELS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/perfmark
LOADED := $(wildcard /sys/module/perfmark)

.PHONY: all run check check-deep check-native check-guests vm demo run-demo lint programs tools \
	python sanitize-programs debug-kernel prepare FORCE
all:
	@$(MAKE) $(JOBS) -s programs

# What each environment of harness/run needs: its guest, purposes for need-packages, and targets.
$(foreach guest,$(ALL_GUESTS),$(eval guest_$(guest) := $(guest)))
guest_smoke := 6.12
guest_waits := 6.12
guest_servers := 6.12
guest_pmu := arm64
packages_host := $(if $(filter x86_64,$(shell uname -m)),cross)
packages_pmu := arm64
packages_arm64 := arm64
packages_debug := kernel deep
packages_newest := newest
packages_newest-perf := newest
packages_6.1-rt := deep
packages_6.12-rt := deep
packages_stress := guest kernel
packages_packages := guest package package-test manual
packages_viewers := viewers
packages_servers := servers
packages_browser := browser
packages_sanitize := sanitize
targets_sanitize := sanitize-programs
targets_packages := $(CACHE)/debs/packages-test $(patsubst %,$(CACHE)/guest/%/release,6.1 6.12)
targets_packages += $(CACHE)/clickhouse
targets_viewers := $(CACHE)/perfetto
targets_servers := $(CACHE)/servers
targets_newest-perf := $(CACHE)/guest/newest/release
targets_ring := python
targets_host := $(CACHE)/profiler-cli
targets_debug := widths module-clang
targets_6.1-rt := widths
targets_6.12-rt := widths
targets_stress := module-debug

# $(call prepare,ENVIRONMENTS,TARGET): installs, fetches and builds what those environments need.
needs = $(foreach environment,$(2),$(if $(call is_missing,$(environment)),,$($(1)_$(environment))))
is_missing = $(filter $(MISSING_GUESTS),$(guest_$(1)))
guests_of = $(sort $(call needs,guest,$(1)))
define prepare
	@$(SCRIPTS)/need-packages build test $(if $(call guests_of,$(1)),guest) $(call needs,packages,$(1))
	+@$(MAKE) $(JOBS) -s $(2) $(addprefix module-,$(call guests_of,$(1))) \
		$(if $(filter arm64,$(call guests_of,$(1))),arm64-$(2)) $(call needs,targets,$(1)) >&2
endef

define run_in
	$(call prepare,$(1),programs)
	@MISSING_GUESTS='$(MISSING_GUESTS)' harness/run $(O) $(CACHE) $(1)
endef

# PLACES and planted are the names that release 0.1 had for ENVIRONMENTS, and for e2e with scale.
ENVIRONMENTS ?= $(PLACES:planted=e2e scale)

run:
	$(call run_in,$(or $(ENVIRONMENTS),$(if $(LOADED),in-place,$(GUEST))))

# $(call missing,GUESTS): a shell word for those that cannot be had, unless MISSING_GUESTS is given.
missing = "$(if $(filter undefined,$(origin MISSING_GUESTS)),$$(harness/vm/missing-guests $(CACHE) $(1)),$(MISSING_GUESTS))"

check:
	@$(MAKE) run ENVIRONMENTS='$(if $(LOADED),in-place,smoke pmu) ring host e2e' \
		MISSING_GUESTS=$(call missing,$(if $(LOADED),,6.12 arm64))

# All that "check" and "check-guests" download and build.
prepare:
	$(call prepare,$(GUESTS) host,programs)

check-native:
	$(call run_in,host $(if $(filter 0,$(shell id -u)),ring e2e))

check-guests:
	$(call run_in,$(GUESTS))

check-deep:
	$(call run_in,$(DEEP_GUESTS) sanitize packages $(GUESTS) newest-perf waits servers viewers browser \
		clock scale stress)

GUEST_BUILD = $(O)$(if $(filter arm64,$(GUEST)),/arm64)
BOOT = harness/vm/boot $(CACHE)/guest/$(GUEST) $(O)/guest/$(GUEST)/perfmark.ko $(GUEST_BUILD)

vm:
	@test -n "$$PERFMARK_VM_COMMAND" || { echo "try: make vm CMD='markrec -- shop'" >&2; exit 2; }
	@test -n '$(filter $(ALL_GUESTS),$(GUEST))' || \
		{ echo "there is no guest '$(GUEST)': choose among $(ALL_GUESTS)" >&2; exit 2; }
	$(call prepare,$(GUEST),tools)
	@$(BOOT) "$$PERFMARK_VM_COMMAND"

# Inside the checkout, since a guest can write nowhere else.
DEMO_PAGE := $(abspath ../.build/demo.html)

demo:
	@$(MAKE) run-demo MISSING_GUESTS=$(call missing,$(if $(LOADED),,$(GUEST)))

run-demo:
	$(call prepare,$(if $(LOADED),,$(GUEST)),tools)
ifdef LOADED
	@../tools/examples/demo $(O) $(DEMO_PAGE)
else ifneq ($(call is_missing,$(GUEST)),)
	@echo "The module is not loaded here, and no guest can be had, so this runs over rings."
	@../tools/examples/demo $(O) $(DEMO_PAGE)
else
	@echo "The module is not loaded here, so this runs in a QEMU guest, with emulated times."
	@CPUS=1 $(BOOT) 'tools/examples/demo /run/perfmark $(DEMO_PAGE)'
endif

lint:
	@$(SCRIPTS)/need-packages build guest newest lint
	@$(MAKE) $(JOBS) -s $(HARNESS) $(patsubst %,$(CACHE)/guest/%/release,6.1 6.12 newest) \
		$(CACHE)/page-linters
	@$(MAKE) -sC ../tools $(PPROF_MESSAGES).h
	@$(SCRIPTS)/lint $(KSRC) $(CACHE) $(O) $(BASE_CFLAGS) $(MARKREC_CFLAGS)

# Downloads

$(CACHE)/kernel-tools/tools/testing/selftests/kselftest_harness.h:
	@$(SCRIPTS)/fetch-kernel-tools $(CACHE) $(CACHE)/kernel-tools

# The Firefox Profiler's command-line reader, with which the tests read exports.
$(CACHE)/profiler-cli:
	@$(SCRIPTS)/fetch-npm-packages $@ @firefox-devtools/profiler-cli@0.10.0

$(CACHE)/page-linters:
	@$(SCRIPTS)/fetch-npm-packages $@ typescript@5.9.3 @biomejs/biome@2.6.12

$(CACHE)/perfetto:
	@$(SCRIPTS)/fetch-perfetto $@

$(CACHE)/servers:
	@$(SCRIPTS)/fetch-servers $(CACHE) $@

$(CACHE)/clickhouse:
	@$(SCRIPTS)/fetch-clickhouse $(CACHE) $@

# Only downloaded: dkms would hook into this machine's kernel updates.
$(CACHE)/debs/packages-test:
	@$(SCRIPTS)/debian-fetch $(CACHE)/apt amd64 get $@.partial dkms kmod libkmod2 udev
	@mv $@.partial $@

.PRECIOUS: $(CACHE)/guest/%/release
$(CACHE)/guest/%/release: harness/vm/fetch-guest
	@harness/vm/fetch-guest $(CACHE) $*

debug-kernel:
	@$(SCRIPTS)/need-packages build kernel
	@$(MAKE) $(CACHE)/guest/debug/release

$(CACHE)/guest/debug/release: FORCE
	@harness/vm/build-kernel $(CACHE) $(KERNELS)

# The guests' builds

ARM64_ROOT := $(CACHE)/guest/arm64/root
ARM64_PREFIX := aarch64-linux-gnu-

module-arm64: KBUILD_ARGS = ARCH=arm64 CROSS_COMPILE=$(ARM64_PREFIX)
module-%: $(CACHE)/guest/%/release FORCE
	+@$(SCRIPTS)/build-module $(CACHE)/guest/$*/build $(O)/guest/$* $(KBUILD_ARGS) W=1 \
		CONFIG_DEBUG_INFO_BTF_MODULES= $(if $(WERROR),KCFLAGS=-Werror)

module-clang: $(CACHE)/guest/debug/release FORCE
	+@$(SCRIPTS)/build-module $(CACHE)/guest/debug/build-clang $(O)/guest/clang CC=clang W=1 \
		KCFLAGS=-Werror

arm64-programs: $(HARNESS)
arm64-%: $(CACHE)/guest/arm64/release FORCE
	@PKG_CONFIG_SYSROOT_DIR=$(ARM64_ROOT) \
	PKG_CONFIG_LIBDIR=$(ARM64_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig \
		$(MAKE) $* O=$(O)/arm64 CROSS_COMPILE=$(ARM64_PREFIX) \
		CFLAGS='-O2 -g --sysroot=$(ARM64_ROOT)' LDFLAGS=

# The test programs

# A program is named without its group: both/lib/calls_test.c is built as tests/lib/calls_test.
GROUPS := native both guest deep
vpath %_test.c $(GROUPS)
SOURCES := $(wildcard guest/*_test.c) $(foreach group,$(GROUPS), \
	$(patsubst $(group)/%,%,$(wildcard $(group)/*/*_test.c)))
TESTS := $(patsubst %.c,$(O)/tests/%,$(SOURCES))
SUPPORT := $(patsubst %.c,$(O)/obj/selftests/%.o,$(wildcard harness/*.c))
APPS := $(addprefix $(O)/tests/apps/,spinner spinner-static spinner-fixed spinner-stripped \
	servant servant-static servant-mixed servant-exporting \
	plugin.so plugin-static.so host layers rare_slow watchdog keep_slow sites probed)
APPS += $(O)/tests/apps/machines.so
LINK_LIBRARY = -L$(O)/lib -lperfmark -Wl,-rpath,'$$ORIGIN/../../lib'

# <sys/sdt.h> is the same for every architecture, and Debian has it among this machine's headers.
SDT_FLAGS := -idirafter /usr/include/$(shell gcc -print-multiarch 2>/dev/null)

# The harness shadows names, compares signed with unsigned, and leaves parameters unused.
TEST_CFLAGS = -I. -isystem $(dir $(HARNESS)) $(MARKREC_CFLAGS) -Wno-shadow -Wno-sign-compare \
	-Wno-unused-parameter -Wno-missing-prototypes $(SDT_FLAGS)

# In a make of its own, which sees the tools' files as they are once built.
programs: tools $(HARNESS)
	@$(MAKE) test-programs

.PHONY: test-programs
test-programs: $(TESTS) $(APPS)
	@:

tools:
	@$(MAKE) -C ../tools

python: tools
	@$(MAKE) -C ../tools/python

sanitize-programs: programs
	@$(MAKE) -C deep/sanitize programs

$(O)/obj/selftests/%.o: %.c $(O)/obj/flags
	$(call step,CC) $(COMPILE) $(TEST_CFLAGS) -c -o $@ $<

# Unit tests call into markrec, so every test can link the parts of it that it uses.
$(O)/obj/selftests/support.a: $(SUPPORT) $(O)/obj/lib/format.o $(O)/obj/lib/defer.o $(PPROF_MESSAGES).o \
		$(patsubst ../tools/%.c,$(O)/obj/%.o,$(wildcard ../tools/markrec/*/*.c ../tools/markrec/*/*/*.c))
	$(call step,AR) rm -f $@; $(AR) qcsT $@ $^

$(TESTS): $(O)/tests/%: $(O)/obj/selftests/%.o $(O)/obj/selftests/support.a
	$(call step,LD) $(LINK) -o $@ $^ -Wl,--wrap=main $(LINK_LIBRARY) $(MARKREC_LIBS)

$(addprefix $(O)/tests/apps/,keep_slow sites): $(O)/tests/apps/%: \
		$(O)/obj/selftests/harness/apps/%.o $(O)/obj/selftests/support.a
	$(call step,LD) $(LINK) -o $@ $^ $(MARKREC_LIBS)

APP_SOURCE = $(COMPILE) $(LDFLAGS) -pthread -o $@ $<

$(O)/tests/apps/spinner: harness/apps/spinner.c $(O)/obj/flags
	$(call step,CC) $(APP_SOURCE) -fPIE -pie $(LINK_LIBRARY)

$(O)/tests/apps/spinner-fixed: harness/apps/spinner.c $(O)/obj/flags
	$(call step,CC) $(APP_SOURCE) -fno-PIE -no-pie $(LINK_LIBRARY)

$(O)/tests/apps/spinner-stripped: harness/apps/spinner.c $(O)/obj/flags
	$(call step,CC) $(APP_SOURCE) -rdynamic -s $(LINK_LIBRARY)

$(O)/tests/apps/spinner-static: harness/apps/spinner.c $(O)/lib/libperfmark.a
	$(call step,CC) $(APP_SOURCE) -static $(O)/lib/libperfmark.a

$(O)/tests/apps/servant: harness/apps/servant.c $(O)/obj/flags
	$(call step,CC) $(APP_SOURCE) -I. $(LINK_LIBRARY)

$(O)/tests/apps/servant-static: harness/apps/servant.c $(O)/lib/libperfmark.a
	$(call step,CC) $(APP_SOURCE) -I. -static -s -Wl,--gc-sections $(O)/lib/libperfmark.a

$(O)/tests/apps/servant-mixed: harness/apps/servant.c $(O)/lib/libperfmark.a
	$(call step,CC) $(APP_SOURCE) -I. $(O)/lib/libperfmark.a

$(O)/tests/apps/servant-exporting: harness/apps/servant.c $(O)/lib/libperfmark.a
	$(call step,CC) $(APP_SOURCE) -I. -rdynamic $(O)/lib/libperfmark.a

$(O)/tests/apps/plugin.so: harness/apps/plugin.c $(O)/obj/flags
	$(call step,CC) $(APP_SOURCE) -fPIC -shared $(LINK_LIBRARY)

# It reads six arguments of every system call, however many were given.
$(O)/tests/apps/machines.so: harness/apps/machines.c $(O)/obj/flags
	$(call step,CC) $(APP_SOURCE) -fPIC -shared -fno-sanitize=all

$(O)/tests/apps/plugin-static.so: harness/apps/plugin.c $(O)/lib/libperfmark.a
	$(call step,CC) $(APP_SOURCE) -fPIC -shared $(O)/lib/libperfmark.a

$(O)/tests/apps/layers: harness/apps/layers.c $(O)/obj/flags
	$(call step,CC) $(APP_SOURCE) -O2 -fomit-frame-pointer

$(O)/tests/apps/rare_slow: harness/apps/rare_slow.c $(O)/obj/flags
	$(call step,CC) $(APP_SOURCE) -O2 -fomit-frame-pointer $(LINK_LIBRARY)

PROBED_FLAGS = -O2 -Wno-missing-prototypes -Wno-unused-parameter -Wno-clobbered $(SDT_FLAGS)

$(O)/tests/apps/probed: harness/apps/probed.c $(O)/tests/apps/libprobed.so
	$(call step,CC) $(APP_SOURCE) $(PROBED_FLAGS) -L$(@D) -lprobed -Wl,-rpath,'$$ORIGIN' $(LINK_LIBRARY)

$(O)/tests/apps/libprobed.so: harness/apps/probed_library.cc harness/apps/probed.h $(O)/obj/flags
	$(call step,CXX) $(CROSS_COMPILE)g++ $(filter -I%,$(BASE_CFLAGS)) $(CFLAGS) -O2 -fPIC -shared \
		-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -o $@ $< $(LINK_LIBRARY)

$(addprefix $(O)/tests/apps/,host watchdog): $(O)/tests/apps/%: harness/apps/%.c $(O)/obj/flags
	$(call step,CC) $(APP_SOURCE)

.PHONY: widths
widths: $(addprefix $(O)/tests/apps/widths-,32 64)

# Debian's link from asm/ to there is in a package that conflicts with cross compilers.
$(O)/tests/apps/widths-%: harness/apps/widths.c harness/apps/spin.h $(wildcard ../tools/lib/*.[ch] ../tools/proto/*.h)
	$(call step,CC) $(CC) $(BASE_CFLAGS) $(WARNINGS) $(CFLAGS) -m$* -pthread \
		-idirafter /usr/include/x86_64-linux-gnu -o $@ $(filter %.c,$^)

-include $(wildcard $(O)/obj/selftests/*/*.d $(O)/obj/selftests/*/*/*.d $(O)/tests/apps/*.d)
