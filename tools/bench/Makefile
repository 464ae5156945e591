# SPDX-License-Identifier: GPL-2.0
# Builds and runs the benchmark. Documentation/performance.md has the method.
include ../config.mk

# The prefix of conda-forge's tracy-profiler-client, if it is installed.
TRACY ?= $(firstword $(patsubst %/lib/libTracyClient.so,%, \
	$(wildcard $(addsuffix /lib/libTracyClient.so,$(CONDA_PREFIX) $(CACHE)/tracy))))

# Likewise for conda-forge's quill.
QUILL ?= $(firstword $(patsubst %/include/quill/Logger.h,%, \
	$(wildcard $(addsuffix /include/quill/Logger.h,$(CONDA_PREFIX) $(CACHE)/quill))))

OUT := $(O)/bench
OURS := $(addprefix $(OUT)/,cost-perfmark first-marker sustained idle-threads lives requests gate-cost \
	normal-requests)
PROGRAMS := $(OURS) $(addprefix $(OUT)/,cost-floor cost-lttng cost-usdt cost-ftrace fixed-work faults \
	mappings wakeup-cost span-cost) $(if $(TRACY),$(OUT)/cost-tracy) $(if $(QUILL),$(OUT)/cost-quill)

.PHONY: run programs
run:
	@$(MAKE) -s programs
	@PYTHON=$(PYTHON) python3 -B bench.py $(O) '$(ONLY)'

programs: $(PROGRAMS)

$(OURS): LIBS = -L$(O)/lib -lperfmark -Wl,-rpath,'$$ORIGIN/../lib'
$(OUT)/cost-lttng: LIBS = lttng-provider.c -llttng-ust -ldl
$(OUT)/cost-lttng: lttng-provider.c cost.h

$(OUT)/%: %.c $(O)/obj/flags
	$(call step,CC) $(COMPILE) -I. $(LDFLAGS) -pthread -o $@ $< $(LIBS)

$(OUT)/cost-tracy: cost-tracy.cc cost.h
	$(call step,CXX) $(CXX) $(CFLAGS) -DTRACY_ENABLE -I$(TRACY)/include/tracy -pthread -o $@ $< \
		-L$(TRACY)/lib -lTracyClient -Wl,-rpath,$(TRACY)/lib

$(OUT)/cost-quill: cost-quill.cc cost.h
	$(call step,CXX) $(CXX) $(CFLAGS) -std=c++17 -DNDEBUG -isystem $(QUILL)/include -pthread -o $@ $<

-include $(wildcard $(OUT)/*.d)
