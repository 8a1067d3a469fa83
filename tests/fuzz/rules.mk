# A libFuzzer target for each parser. `make test-fuzz FUZZ_SECONDS=600` looks harder.
SUITES += fuzz
TEST_PROGRAMS += fuzz-programs
FUZZ_SECONDS ?= 1
FUZZERS := $(patsubst %.c,build/fuzz/%,$(wildcard tests/fuzz/fuzz_*.c))
# Only these are instrumented. A target that includes a source file, to reach a parser that is
# private to it, instruments that too.
FUZZED_SOURCES := $(addprefix user/,$(addsuffix .c, \
	agent/server_socket error hadoop/conf hadoop/conf_xml hadoop/splits hadoop/task_log \
	history/decode_binary history/decode_json history/history history/plan history/reader \
	identity/identity jvm/perfdata output/json output/timestamp report/selection \
	sizing/cluster_limits sizing/job_key sizing/rule sizing/task_settings store/lines \
	verify/procfs verify/verdict))

build/fuzz/%.o: %.c | libraries $(GENERATED)
	$(call step,CC,"$< (fuzzed)")
	$(Q)$(CLANG) $(C_OPTIONS) -Wno-unused-variable -Wno-missing-field-initializers -O0 \
		-gline-tables-only $(SANITIZERS) -fsanitize=fuzzer-no-link -MD -MP -c -o $@ $<

build/fuzz/parsers.a: $(FUZZED_SOURCES:%.c=build/fuzz/%.o)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(FUZZERS): %: %.o build/fuzz/parsers.a build/modules.a
	$(call step,LINK,$@)
	$(Q)$(CLANG) $(SANITIZERS) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

.PHONY: fuzz-programs test-fuzz
fuzz-programs: $(FUZZERS) hadoop-programs

test-fuzz: fuzz-programs
	$(Q)FUZZ_SECONDS=$(FUZZ_SECONDS) $(PYTEST) tests/fuzz
