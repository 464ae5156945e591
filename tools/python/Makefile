# SPDX-License-Identifier: GPL-2.0
# The Python module. libperfmark must have been built.
include ../config.mk

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

ask = $(shell $(PYTHON) -c 'import sysconfig as s; print($(1))')
INCLUDE := $(call ask,s.get_path("include"))
CORE := _core$(call ask,s.get_config_var("EXT_SUFFIX"))

IN_VENV := $(filter True,$(call ask,s.get_config_var("base") != s.get_config_var("installed_base")))

# A virtual environment looks in no prefix. With the default one, the interpreter knows best too.
ifneq ($(IN_VENV)$(filter /usr/local,$(PREFIX)),)
PYTHONDIR ?= $(call ask,s.get_path("platlib"))
else
PYTHONDIR ?= $(PREFIX)/lib/python$(call ask,s.get_python_version())/site-packages
endif

PACKAGE := $(O)/python/perfmark
OBJECTS := $(patsubst %.c,$(O)/obj/python/$(CORE)/%.o,$(wildcard *.c))
FILES := perfmark/__init__.py perfmark/_core.pyi perfmark/py.typed
LINK_CORE = $(LINK) -shared $(OBJECTS) -L$(O)/lib -lperfmark

.PHONY: all headers install uninstall
all: $(PACKAGE)/$(CORE) $(addprefix $(O)/python/,$(FILES))
	@:

headers:
	@test -f '$(INCLUDE)/Python.h' || { \
		echo "cannot build the Python module: it needs the headers of $(PYTHON)"; \
		echo "try: sudo apt install python3-dev, or PYTHON=..."; exit 1; } >&2

$(O)/obj/python/$(CORE)/%.o: %.c $(O)/obj/flags | headers
	$(call step,CC) $(COMPILE) -isystem '$(INCLUDE)' -DNDEBUG -Wno-missing-prototypes -fPIC -fvisibility=hidden \
		-fno-plt -c -o $@ $<

$(PACKAGE)/$(CORE): $(OBJECTS)
	$(call step,LD) $(LINK_CORE) -o $@ -Wl,-rpath,'$$ORIGIN/../../lib'

$(O)/python/%: %
	@install -D -m 644 $< $@

# The installed copy is linked anew, without the path to the build's library.
RPATH = -Wl,-rpath,'$(LIBDIR)'
install: all
	install -D -m 644 -t '$(DESTDIR)$(PYTHONDIR)/perfmark' $(FILES)
	@$(LINK_CORE) -o '$(DESTDIR)$(PYTHONDIR)/perfmark/$(CORE)' \
		$(if $(filter /usr /usr/local,$(PREFIX)),,$(RPATH))
	chmod 644 '$(DESTDIR)$(PYTHONDIR)/perfmark/$(CORE)'

uninstall:
	rm -rf '$(DESTDIR)$(PYTHONDIR)/perfmark'

-include $(OBJECTS:.o=.d)
