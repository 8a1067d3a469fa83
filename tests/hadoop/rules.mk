SUITES += hadoop
# A file that holds the class path of Hadoop's jars. They stay in Maven's cache.
HADOOP_CLASSPATH := build/hadoop.classpath
HADOOP_TEST_JAR := build/tests/hadoop/tests.jar
CLUSTER_PROGRAMS := $(HADOOP_TEST_JAR) build/tests/hadoop/hadoop.jar
# All that tests/hadoop/ needs built. Other makefiles may add prerequisites to hadoop-programs.
TEST_PROGRAMS += hadoop-programs

.PHONY: hadoop-programs test-hadoop demo
hadoop-programs: $(CLUSTER_PROGRAMS)

# Two Mavens that fill one cache at once can corrupt it.
build/%.classpath: tests/%/pom.xml
	$(call step,MAVEN,$@)
	$(Q)flock build/maven.lock mvn -q -B -f $< \
		org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath \
		-Dmdep.outputFile=$(abspath $@) -Dmdep.regenerateFile

# Stands for all of those jars, in order, so that commands and job.xml stay short.
build/tests/hadoop/hadoop.jar: $(HADOOP_CLASSPATH)
	$(call step,JAR,$@)
	$(Q){ echo 'Class-Path: '; tr : '\n' <$< | sed 's/^/  /'; echo; } >$@.manifest
	$(Q)jar cfm $@ $@.manifest

# The recipe for a jar whose prerequisites are Java files and a class path file.
define compile_jar
$(call step,JAVAC,$@)
$(Q)rm -rf $@.classes
$(Q)javac -J-XX:TieredStopAtLevel=1 -Xlint:all,-path,-classfile -Werror -proc:none \
	-cp "$$(cat $(filter %.classpath,$^))" -d $@.classes $(filter %.java,$^)
$(Q)jar cf $@ -C $@.classes .
endef

$(HADOOP_TEST_JAR): $(shell find tests/hadoop -name '*.java') $(HADOOP_CLASSPATH)
	$(compile_jar)

test-hadoop: build/taskmeter hadoop-programs
	$(Q)scripts/on-loopback $(PYTEST) tests/hadoop

demo:
	@[ "$$(id -u)" = 0 ] || { echo "The demo loads BPF programs. Run: sudo make demo" >&2; exit 1; }
	@scripts/install-packages packages.txt tests/hadoop/packages.txt
	@$(MAKE) -s -j$(JOBS) build/taskmeter $(CLUSTER_PROGRAMS)
	@PYTHONPATH=tests exec scripts/on-loopback $(PYTHON) -m hadoop.demo
