# RECORDS=N sets the smaller of the two sizes; the larger is ten times that.
RECORDS ?= 1000000

build/tests/bench/fleet_records: build/tests/bench/fleet_records.o build/modules.a
	$(Q)$(CC) -o $@ $^ $(LDLIBS)

.PHONY: bench-report
bench-report: build/taskmeter build/tests/bench/fleet_records
	$(Q)scripts/install-packages tests/bench/packages.txt
	$(Q)$(BENCH_PYTHON) -m bench.report $(RECORDS)
