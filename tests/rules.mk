# A suite is a folder of tests/ whose rules.mk defines test-NAME and adds NAME to SUITES.
# Its packages.txt lists what it needs installed.
SUITES := unit
PYTEST = $(PYTHON) -m pytest -q
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_TESTS := $(basename $(wildcard tests/unit/test_*.c))

build/asan/%.o: %.c | libraries $(GENERATED)
	$(call step,CC,"$< (sanitized)")
	$(Q)$(CC) $(C_OPTIONS) -O1 -g $(SANITIZERS) -MD -MP -c -o $@ $<

build/modules.a: $(MODULE_SOURCES:%.c=build/%.o)
build/asan/modules.a: $(MODULE_SOURCES:%.c=build/asan/%.o)
build/modules.a build/asan/modules.a:
	$(Q)rm -f $@ && $(AR) qcs $@ $^

build/tests/unit/test_%: build/tests/unit/test_%.o build/modules.a
	$(Q)$(CC) -o $@ $^ $(LDLIBS) -lcmocka

build/asan/tests/unit/test_%: build/asan/tests/unit/test_%.o build/asan/modules.a
	$(Q)$(CC) $(SANITIZERS) -o $@ $^ $(LDLIBS) -lcmocka

# Keeps make from taking a dependency file for a test program that it could link.
build/tests/unit/%.d build/asan/tests/unit/%.d: ;

.PHONY: test test-unit test-programs
TEST_PROGRAMS := build/taskmeter $(UNIT_TESTS:%=build/%) $(UNIT_TESTS:%=build/asan/%)
test-unit: $(UNIT_TESTS:%=build/%) $(UNIT_TESTS:%=build/asan/%)
	$(Q)set -e; for program in $^; do G_SLICE=always-malloc $$program; done

include $(wildcard tests/*/rules.mk)

test-programs: $(TEST_PROGRAMS)

.PHONY: test-setup test-together
test-setup:
	@scripts/install-packages packages.txt tests/packages.txt tests/vm/packages.txt \
		$(wildcard $(SUITES:%=tests/%/packages.txt))
	@$(MAKE) --no-print-directory -j$(JOBS) test-programs

# These need the CPUs. The rest mostly wait, so the emulated kernels run beside them.
BUSY_SUITES := hadoop kernel
test-together:
	@nice $(MAKE) --no-print-directory test-kernels >build/kernels.log 2>&1 & status=0; \
	$(MAKE) --no-print-directory -k $(addprefix test-,$(filter-out kernels $(BUSY_SUITES),$(SUITES))) \
		|| status=1; \
	wait $$! || status=1; cat build/kernels.log; exit $$status

test: test-setup
	@$(MAKE) --no-print-directory -k test-together $(BUSY_SUITES:%=test-%)

tracked = $(shell git ls-files $(1))
TIDY_TARGETS = $(addprefix tidy/,$(call tracked,'*.c'))

.PHONY: lint lint-format lint-shell lint-python
lint: lint-format lint-shell lint-python
	@$(MAKE) --no-print-directory $(TIDY_TARGETS)

lint-format:
	$(Q)clang-format --dry-run --Werror $(call tracked,'*.c' '*.h')

lint-shell:
	$(Q)shellcheck $$(git grep -lE '^#!/bin/(ba)?sh|^# shellcheck shell=' -- ':!*.py' ':!*.md')

lint-python: build/venv/bin/ruff
	$(Q)$< check --no-cache -q . && $< format --no-cache -q --check .

build/venv/bin/ruff:
	$(Q)$(PYTHON) -m venv build/venv && build/venv/bin/pip -q install ruff==0.6.9

tidy/%.bpf.c:
	$(Q)clang-tidy --quiet $*.bpf.c -- $(BPF_OPTIONS) -fno-caret-diagnostics

tidy/%.c: $(GENERATED)
	$(Q)clang-tidy --quiet $*.c -- $(C_OPTIONS) -fno-caret-diagnostics
