SUITES += kernels
# `make test` finds a suite's packages by its name, which here is not that of its folder.
.PHONY: test-kernels vm-packages
vm-packages:
	@scripts/install-packages tests/vm/packages.txt

test-kernels: vm-packages build/taskmeter $(KERNEL_TEST_PROGRAMS)
	$(Q)set -f; tests/vm/run $(TESTS)
