# SPDX-License-Identifier: GPL-2.0
include tools/config.mk

define HELP
make                 perfmark.ko here, and the tools in .build
make module          the module alone; KDIR=... for another kernel
make tools           markrec, libperfmark and the examples alone
make python          the Python module, in .build/python; PYTHON=... for another interpreter
make install         the module and the tools; honours PREFIX and DESTDIR
make install-tools   all but the module
make install-python  the tools and the Python module
make uninstall       undo make install, with the same PREFIX and DESTDIR; also -tools, -python
make deb             the Debian packages, in .build/deb
make dist            a tarball of the sources, in .build
make deps            install the packages that building needs
make demo            record an example, show the result, and draw it as .build/demo.html
make check           run the quick tests: natively, and in two guests
make check-deep      run the rest: more kernels, sanitizers, stress, fuzzers and packages
make bench           measure markers and the recorder beside their peers
make lint            run the linters
make vm CMD='...'    run a command in a guest with the module; GUEST=6.1, 6.12, newest or arm64
make clean           remove what was built; distclean also removes what was downloaded
endef

GUEST ?= 6.12

# Looked up once, and only by the targets that need it.
KDIR ?= $(eval KDIR := $(shell $(SCRIPTS)/find-headers))$(KDIR)
STAGE = $(O)/module/$(subst /,_,$(abspath $(KDIR)))

TARBALL = $(O)/perfmark-$(VERSION).tar.gz

.PHONY: all help module tools install install-module install-tools uninstall uninstall-module \
	python install-python uninstall-python \
	uninstall-tools dist deb deps demo check check-deep bench lint vm clean distclean
all: tools module

help:
	@: $(info $(HELP))

tools:
	@$(MAKE) $(JOBS) -C tools

python: tools
	@$(MAKE) $(JOBS) -C tools/python PYTHON='$(PYTHON)'

module:
	@test -n '$(KDIR)'
	+@$(SCRIPTS)/build-module '$(KDIR)' '$(STAGE)' $(if $(WERROR),KCFLAGS=-Werror)
	@cmp -s '$(STAGE)/perfmark.ko' perfmark.ko || cp '$(STAGE)/perfmark.ko' perfmark.ko

install: install-tools install-module

install-tools:
	@$(MAKE) $(JOBS) -C tools install

install-python: install-tools
	@$(MAKE) -C tools/python PYTHON='$(PYTHON)' install

# Where modprobe looks, which does not depend on PREFIX.
install-module: module
	@$(SCRIPTS)/install-module perfmark.ko '$(DESTDIR)'

uninstall: uninstall-tools uninstall-module

uninstall-tools:
	@$(MAKE) -C tools uninstall

uninstall-python:
	@$(MAKE) -C tools/python PYTHON='$(PYTHON)' uninstall

uninstall-module:
	@$(SCRIPTS)/uninstall-module '$(DESTDIR)'

dist:
	@tools/packaging/make-tarball '$(TARBALL)'

deb: dist
	@$(SCRIPTS)/need-packages build package
	@tools/packaging/make-debs '$(TARBALL)' $(VERSION) '$(O)/deb'

deps:
	@$(SCRIPTS)/need-packages build module

demo:
	@$(MAKE) -C selftests demo

check:
	@$(MAKE) -C selftests check

check-deep:
	@$(MAKE) -C selftests check-deep

bench:
	@$(SCRIPTS)/need-packages build bench browser
	@$(MAKE) $(JOBS) -sC tools
	@$(MAKE) -sC tools/python
	@$(MAKE) -C tools/bench

lint:
	@$(MAKE) -C selftests lint

# The command travels in the environment as it was typed, so make expands nothing in it.
unexport CMD
vm: MAKEOVERRIDES =
vm: export PERFMARK_VM_COMMAND = $(value CMD)
vm:
	@$(MAKE) -C selftests vm GUEST=$(GUEST)

clean:
	rm -rf $(O) perfmark.ko

distclean: clean
	rm -rf $(CACHE)
