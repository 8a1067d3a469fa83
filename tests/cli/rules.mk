# The commands as users run them, with no cluster.
SUITES += cli
TEST_PROGRAMS += build/tests/cli/fill_store

build/tests/cli/fill_store: build/tests/cli/fill_store.o build/modules.a
	$(Q)$(CC) -o $@ $^ $(LDLIBS)

.PHONY: test-cli
test-cli: test-programs
	$(Q)$(PYTEST) tests/cli
