SUITES += service
SERVICE_CLASSES := build/tests/service/classes/TreeDriver.class
# Debian has no Java 8. Without micromamba the plug-in's tests use the system's Java.
JAVA8 := $(if $(shell command -v micromamba),build/java8/bin/java)
SERVICE_PROGRAMS := build/taskmeter $(JAR) $(SERVICE_CLASSES) $(JAVA8)
TEST_PROGRAMS += $(SERVICE_PROGRAMS)

build/java8/bin/java:
	@printf '  %-8s %s\n' CONDA $@
	$(Q)micromamba create -q -y -p $(abspath build/java8) -c conda-forge openjdk=8

build/tests/service/classes/%.class: tests/service/java/%.java build/hadoop.classpath
	$(call step,JAVAC,$@)
	$(Q)javac -J-XX:TieredStopAtLevel=1 --release 8 -Xlint:all,-path,-classfile,-options -Werror \
		-proc:none -cp "$$(cat build/hadoop.classpath)" -d $(@D) $<

.PHONY: test-service
test-service: $(SERVICE_PROGRAMS)
	$(Q)$(PYTEST) tests/service
