# Benchmarks are no suite: `make test` leaves them out. Each NAME.mk here defines bench-NAME.
BENCH_NODE := build/tests/bench/node
# Runs a script that can import harness and bench.node.
BENCH_PYTHON = PYTHONPATH=tests $(PYTHON)

$(BENCH_NODE): %: %.o
	$(call step,LINK,$@)
	$(Q)$(CC) -pthread -o $@ $^ $(LDLIBS)

include $(filter-out tests/bench/rules.mk,$(wildcard tests/bench/*.mk))
