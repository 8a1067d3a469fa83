# `verify --history` against Hadoop's JobHistoryParser. ATTEMPTS and ENCODINGS choose the files.
.PHONY: bench-history
bench-history: build/taskmeter build/tests/cli/fill_store hadoop-programs
	$(Q)$(BENCH_PYTHON) tests/bench/history.py $(or $(ATTEMPTS),100000) $(or $(ENCODINGS),BINARY JSON)
