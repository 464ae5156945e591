# SPDX-License-Identifier: GPL-2.0
# Settings that the top level, tools and selftests share.

TOP := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))/..)
SCRIPTS := $(TOP)/tools/scripts
VERSION := 0.2.0

# What is built goes into O, and what is downloaded into CACHE.
O ?= $(TOP)/.build
CACHE ?= $(TOP)/.cache
override O := $(abspath $(O))
override CACHE := $(abspath $(CACHE))

# A kernel tree, for the kselftest harness and checkpatch. The default one is fetched on demand.
KSRC ?= $(CACHE)/kernel-tools
HARNESS := $(KSRC)/tools/testing/selftests/kselftest_harness.h

JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

ifdef CROSS_COMPILE
override CC := $(CROSS_COMPILE)gcc
override AR := $(CROSS_COMPILE)ar
endif

PKG_CONFIG ?= pkg-config
# The distribution's, since a version manager may have put another first in PATH.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
# The makes of other directories must find a relative path too.
override PYTHON := $(if $(findstring /,$(PYTHON)),$(abspath $(PYTHON)),$(PYTHON))
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes $(if $(WERROR),-Werror)

# Frame pointers, so that "markrec -g" can see through our own code.
BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -fno-omit-frame-pointer \
	-I$(TOP)/uapi -I$(TOP)/tools -I$(TOP)/tools/lib

MARKREC_PACKAGES := capstone glib-2.0 libdw libelf libprotobuf-c libzstd libtraceevent zlib
# What protoc-c makes of pprof.proto, without the suffix. Its header counts as a library's.
PPROF_MESSAGES = $(O)/obj/protobuf/pprof.pb-c
MARKREC_CFLAGS = -I$(TOP)/tools/markrec -isystem $(dir $(PPROF_MESSAGES)) -DMARKREC_VERSION='"$(VERSION)"' \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(MARKREC_PACKAGES)))
MARKREC_LIBS = $(shell $(PKG_CONFIG) --libs $(MARKREC_PACKAGES)) -liberty -lpfm -lm -pthread

COMPILE = $(CC) $(BASE_CFLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS)

# Prints a step's name, or with V=1 its command, and makes the target's directory.
SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
step = $(if $(V)$(SILENT),,@printf '  %-4s %s\n' $(1) $(patsubst $(TOP)/%,%,$@);) mkdir -p $(@D);

MAKEFLAGS += --no-print-directory --no-builtin-rules
.DELETE_ON_ERROR:
