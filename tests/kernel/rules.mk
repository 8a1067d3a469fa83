# `make test-kernel TESTS='pool_* oom_*'` runs some; `build/tests/kernel/suite --list` names all.
SUITES += kernel
KERNEL_TEST_PROGRAMS := $(addprefix build/tests/kernel/,suite workload/workload interrupter.bpf.o)
TEST_PROGRAMS += $(KERNEL_TEST_PROGRAMS)
objects_in = $(patsubst %.c,build/%.o,$(filter-out %.bpf.c,$(sort $(wildcard $(1)/*.c))))

build/tests/kernel/suite: $(call objects_in,tests/kernel)
	$(call step,LINK,$@)
	$(Q)$(CC) -o $@ $^ $(LDLIBS) -lcmocka

# Static, so that libraries add little to its memory and its exec is quick under emulation.
build/tests/kernel/workload/workload: $(call objects_in,tests/kernel/workload)
	$(call step,LINK,$@)
	$(Q)$(CC) -static -o $@ $^

.PHONY: test-kernel
test-kernel: build/taskmeter $(KERNEL_TEST_PROGRAMS)
ifdef TESTS
	$(Q)set -f; build/tests/kernel/suite $(TESTS)
else
	@# Spikes need both CPUs to themselves. The long tests can share them.
	$(Q)set -f; suite=build/tests/kernel/suite; status=0; \
	$$suite $(if $(CI),--alone) --except random_* --except million_* || status=1; \
	$$suite million_* >$$suite.log 2>&1 & $$suite random_* || status=1; \
	wait $$! || status=1; cat $$suite.log; exit $$status
endif
