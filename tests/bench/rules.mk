# Benchmarks are no suite: `make test` leaves them out. Each NAME.mk here defines bench-NAME.
BENCH_NODE := build/tests/bench/node
# Runs a script that can import harness and bench.node.
BENCH_PYTHON = PYTHONPATH=tests scripts/on-loopback $(PYTHON)

$(BENCH_NODE) build/tests/bench/loops: %: %.o
	$(call step,LINK,$@)
	$(Q)$(CC) -pthread -o $@ $^ $(LDLIBS)

build/tests/bench/PollTrees.class: tests/bench/PollTrees.java build/hadoop.classpath
	$(call step,JAVAC,$<)
	$(Q)javac -Xlint:all,-path,-classfile -Werror -proc:none -cp "$$(cat build/hadoop.classpath)" \
		-d $(@D) $<

# Only these rows need Java and the peers that poll.
bench_needs_hadoop = $(if $(ROWS),$(filter node job,$(ROWS)),all)

# ROWS="switch fault" picks rows, ROW_SECONDS sets their length, and AGAINST names another build.
.PHONY: bench
bench:
	@scripts/install-packages packages.txt tests/bench/packages.txt \
		$(if $(bench_needs_hadoop),tests/hadoop/packages.txt)
	@$(MAKE) --no-print-directory -s build/taskmeter $(BENCH_NODE) build/tests/bench/loops \
		$(if $(bench_needs_hadoop),build/tests/bench/PollTrees.class $(CLUSTER_PROGRAMS))
	$(Q)$(BENCH_PYTHON) -m bench $(ROW_SECONDS:%=--seconds=%) $(AGAINST:%=--against=%) $(ROWS)

include $(filter-out tests/bench/rules.mk,$(wildcard tests/bench/*.mk))
