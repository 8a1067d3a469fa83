SUITES += kernels
.PHONY: test-kernels
test-kernels: build/taskmeter $(KERNEL_TEST_PROGRAMS)
	@scripts/install-packages tests/vm/packages.txt
	$(Q)set -f; tests/vm/run $(TESTS)
