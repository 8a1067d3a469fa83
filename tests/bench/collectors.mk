# The worked example of docs/compare.md: one job under the Parallel and the Serial collector.
.PHONY: bench-collectors
bench-collectors: build/taskmeter hadoop-programs
	$(Q)$(BENCH_PYTHON) tests/bench/collectors.py $(or $(RUNS),4)
