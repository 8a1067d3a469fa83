.PHONY: bench-monitor
bench-monitor: build/taskmeter $(JAR) $(BENCH_NODE) build/tests/service/classes/MonitorCost.class
	$(Q)$(BENCH_PYTHON) tests/bench/monitor.py
