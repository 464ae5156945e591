# SPDX-License-Identifier: GPL-2.0
obj-m := perfmark.o
perfmark-y := $(addprefix module/,main.o active.o counters.o device.o listeners.o marker.o pmu.o trace.o)

# module/ is on the path because define_trace.h includes trace.h again by name.
ccflags-y := -I$(src)/uapi -I$(src)/module
