# SPDX-License-Identifier: GPL-2.0
# libperfmark, markrec and the examples.
include config.mk

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
SONAME := libperfmark.so.1

objects = $(patsubst %.c,$(O)/obj/%.o,$(1))
LIB_OBJECTS := $(call objects,$(wildcard lib/*.c))
MARKREC_OBJECTS := $(call objects,$(wildcard markrec/*.c markrec/*/*.c markrec/*/*/*.c))
EXAMPLES := $(patsubst %.c,$(O)/%,$(wildcard examples/*.c))

.PHONY: all install uninstall packages
all: $(O)/bin/markrec $(O)/lib/libperfmark.so $(O)/lib/libperfmark.a $(EXAMPLES)
	@:

packages:
	@$(PKG_CONFIG) --exists $(MARKREC_PACKAGES) && \
		$(CC) $(CPPFLAGS) $(CFLAGS) -E -include libiberty/demangle.h \
			-include perfmon/pfmlib.h - </dev/null >/dev/null && command -v protoc-c >/dev/null || { \
		echo "cannot build markrec: it needs protoc-c, and the headers of $(MARKREC_PACKAGES), libiberty and libpfm4"; \
		echo "try: make deps"; exit 1; } >&2

# Changes when the flags do, and so rebuilds everything.
$(O)/obj/flags: packages
	@mkdir -p $(@D)
	@echo '$(COMPILE) $(LDFLAGS) $(VERSION)' | cmp -s - $@ || \
		echo '$(COMPILE) $(LDFLAGS) $(VERSION)' >$@

$(LIB_OBJECTS): PART_CFLAGS = -fPIC -fvisibility=hidden -fno-plt
$(MARKREC_OBJECTS): PART_CFLAGS = $(MARKREC_CFLAGS)
$(O)/obj/%.o: %.c $(O)/obj/flags
	$(call step,CC) $(COMPILE) $(PART_CFLAGS) -c -o $@ $<

%/pprof.pb-c.c %/pprof.pb-c.h: markrec/output/export/pprof.proto | packages
	$(call step,GEN) protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(PPROF_MESSAGES).o: $(PPROF_MESSAGES).c $(O)/obj/flags
	$(call step,CC) $(COMPILE) $(MARKREC_CFLAGS) -c -o $@ $<

$(call objects,$(wildcard markrec/output/export/pprof*.c)): $(PPROF_MESSAGES).h

# The page is one file, so its modules are joined, without their imports. main.js runs, and goes last.
PAGE_MODULES := $(filter-out page/main.js,$(sort $(wildcard page/*.js))) page/main.js
$(O)/obj/page/page.js: $(PAGE_MODULES)
	$(call step,GEN) sed -e '/^import .*;$$/d; /^import /,/;$$/d; s/^export //' $^ >$@

$(O)/obj/markrec/output/table/html_assets.o: PART_CFLAGS += -Wa,-Ipage,-I$(O)/obj/page
$(O)/obj/markrec/output/table/html_assets.o: $(O)/obj/page/page.js page/page.css

# nodelete: the library's descriptor and mappings last as long as the process.
$(O)/lib/$(SONAME): $(LIB_OBJECTS) lib/libperfmark.map
	$(call step,LD) $(LINK) -shared -o $@ $(LIB_OBJECTS) -Wl,-soname,$(SONAME) \
		-Wl,--version-script,lib/libperfmark.map -Wl,-z,defs,-z,now,-z,nodelete

$(O)/lib/libperfmark.so: $(O)/lib/$(SONAME)
	@ln -sf $(SONAME) $@

$(O)/lib/libperfmark.a: $(LIB_OBJECTS)
	$(call step,AR) rm -f $@; $(AR) rcs $@ $^

# "markrec mark" uses the library's transports, without its calls and its constructor.
$(O)/bin/markrec: $(MARKREC_OBJECTS) $(PPROF_MESSAGES).o \
		$(filter-out %/api.o %/printf.o %/defer.o %/format.o,$(LIB_OBJECTS))
	$(call step,LD) $(LINK) -o $@ $^ $(MARKREC_LIBS)

$(EXAMPLES): $(O)/%: $(O)/obj/%.o $(O)/lib/libperfmark.so
	$(call step,LD) $(LINK) -o $@ $< -L$(O)/lib -lperfmark -pthread -Wl,-rpath,'$$ORIGIN/../lib'

SHARE = $(DESTDIR)$(PREFIX)/share
GUIDES = $(SHARE)/doc/markrec
MAN_SECTIONS := 1 3 4
PAGES := $(wildcard $(addprefix ../Documentation/man/*.,$(MAN_SECTIONS)))

# $(call page_path,NAME.SECTION) is where it is installed, quoted.
page_path = '$(SHARE)/man/man$(subst .,,$(suffix $(1)))/$(notdir $(1))'

# A page is also installed under each other name in its NAME section.
page_aliases = $(filter-out $(notdir $(1)),$(addsuffix $(suffix $(1)), \
	$(shell sed -n '/^\.SH NAME/{n; s/ \\- .*//; s/[,\\]//g; p}' $(1))))

define install_page
	@install -D -m 644 $(1) $(call page_path,$(1))
	@$(foreach alias,$(call page_aliases,$(1)),ln -sf $(notdir $(1)) $(call page_path,$(alias)) &&) :

endef

ifeq ($(DESTDIR)$(shell id -u),0)
LDCONFIG = $(if $(filter /usr /usr/local,$(PREFIX)),/sbin/ldconfig)
endif

install: all
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/bin' $(O)/bin/markrec
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/include' lib/perfmark.h
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/include/linux' ../uapi/linux/perfmark.h
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(O)/lib/$(SONAME) $(O)/lib/libperfmark.a
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libperfmark.so'
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' \
		lib/perfmark.pc.in | install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/perfmark.pc'
	install -D -m 644 packaging/markrec.bash '$(SHARE)/bash-completion/completions/markrec'
	$(SCRIPTS)/install-guides '$(GUIDES)'
	$(foreach page,$(PAGES),$(call install_page,$(page)))
	$(LDCONFIG)

# Directories that other software shares stay, since they may have been there before.
uninstall:
	rm -f $(foreach file,bin/markrec include/perfmark.h include/linux/perfmark.h, \
		'$(DESTDIR)$(PREFIX)/$(file)')
	rm -f $(foreach file,$(SONAME) libperfmark.so libperfmark.a pkgconfig/perfmark.pc, \
		'$(DESTDIR)$(LIBDIR)/$(file)')
	rm -f '$(SHARE)/bash-completion/completions/markrec'
	rm -rf '$(GUIDES)'
	@rm -f $(foreach name,$(PAGES) $(foreach page,$(PAGES),$(call page_aliases,$(page))), \
		$(call page_path,$(name)))
	$(LDCONFIG)

-include $(wildcard $(O)/obj/*/*.d $(MARKREC_OBJECTS:.o=.d))
