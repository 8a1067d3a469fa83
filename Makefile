# `make` builds build/taskmeter and installs nothing. V=1 shows whole commands.
VERSION := 0.1.0
CLANG ?= clang
PYTHON ?= /usr/bin/python3
# Ubuntu's /usr/sbin/bpftool is a wrapper that works only with the running kernel's tools.
BPFTOOL ?= $(firstword $(wildcard /usr/lib/linux-tools/*/bpftool /usr/sbin/bpftool) bpftool)
JOBS := $(shell nproc)

LIBRARIES := libbpf glib-2.0 sqlite3 jansson expat libmicrohttpd libcurl smartcols ncursesw \
	libsystemd yajl
WARNINGS := -Wall -Wextra -Werror
CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
LDFLAGS ?= -Wl,-z,relro,-z,now
C_OPTIONS = -std=gnu11 $(WARNINGS) -D_GNU_SOURCE -DTASKMETER_VERSION='"$(VERSION)"' -Iuser -I. \
	-isystem build $(library_includes) $(CPPFLAGS)
library_includes := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I $(LIBRARIES) 2>/dev/null))
LDLIBS = -Wl,--as-needed $(shell pkg-config --libs $(LIBRARIES)) -lavro -lm
# v3 has the fetching atomics and nothing that Linux 5.14 lacks.
BPF_OPTIONS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g $(WARNINGS) -I. -fdebug-prefix-map=$(CURDIR)=. \
	-DIS_X86=$(IS_X86)
IS_X86 = $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),1,0)

SOURCES := $(wildcard user/*.c user/*/*.c)
OBJECTS := $(SOURCES:%.c=build/%.o)
MODULE_SOURCES := $(filter-out user/main.c,$(SOURCES))
GENERATED := build/taskmeter.skel.h

Q := $(if $(V),,@)
step = @printf '  %-8s %s\n' $(1) $(2); mkdir -p $(@D)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean libraries
all: build/taskmeter

build/taskmeter: $(OBJECTS)
	$(call step,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

build/%.o: %.c | libraries $(GENERATED)
	$(call step,CC,$<)
	$(Q)$(CC) $(C_OPTIONS) $(CFLAGS) -MD -MP -c -o $@ $<

build/%.bpf.o: %.bpf.c | libraries
	$(call step,BPF,$<)
	$(Q)$(CLANG) $(BPF_OPTIONS) -MD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.full $<
	$(Q)$(BPFTOOL) gen object $@ $@.full

build/taskmeter.skel.h: build/bpf/taskmeter.bpf.o
	$(call step,SKEL,$@)
	$(Q)$(BPFTOOL) gen skeleton $< name taskmeter_bpf >$@

libraries:
	@pkg-config --exists $(LIBRARIES) && command -v $(CLANG) $(BPFTOOL) >/dev/null || { \
		echo "Build tools or libraries are missing. Install them with: sudo make deps" >&2; exit 1; }

.PHONY: deps
deps:
	@scripts/install-packages packages.txt

clean:
	rm -rf build

include $(wildcard user/*/rules.mk packaging/rules.mk) tests/rules.mk
-include $(shell find build -name '*.d' -type f 2>/dev/null)
