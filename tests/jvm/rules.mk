# The record's JVM figures, on JDK 17 and on one other.
SUITES += jvm
TEST_PROGRAMS += jvm-programs
JDK_17 ?= $(firstword $(wildcard /usr/lib/jvm/java-17-openjdk-*))
# A newer JDK if one is installed, and otherwise conda-forge's. With neither, a test is skipped.
OTHER_JDK ?= $(firstword $(patsubst %/bin/java,%,$(wildcard /usr/lib/jvm/*-2[1-9]-*/bin/java)) \
	$(if $(shell command -v micromamba),build/jdk-21))

.PHONY: jvm-programs test-jvm
jvm-programs: build/tests/jvm/Heap.class $(OTHER_JDK:%=%/bin/java)

build/tests/jvm/Heap.class: tests/jvm/Heap.java
	$(call step,JAVAC,$@)
	$(Q)$(JDK_17)/bin/javac -Xlint -Werror -XDstringConcat=inline -d $(@D) $<

build/jdk-21/bin/java:
	$(Q)micromamba create -qy -p $(abspath build/jdk-21) -c conda-forge openjdk=21

test-jvm: build/taskmeter jvm-programs
	$(Q)JDKS="$(JDK_17) $(abspath $(OTHER_JDK))" $(PYTEST) tests/jvm
