SUITES += hadoop
# A file that holds the class path of Hadoop's jars. They stay in Maven's cache.
HADOOP_CLASSPATH := build/hadoop.classpath
HADOOP_TEST_JAR := build/tests/hadoop/tests.jar
# All that tests/hadoop/ needs built. Other makefiles may add prerequisites to hadoop-programs.
TEST_PROGRAMS += hadoop-programs

.PHONY: hadoop-programs test-hadoop
hadoop-programs: $(HADOOP_TEST_JAR) build/tests/hadoop/hadoop.jar

build/hadoop.classpath: tests/hadoop/pom.xml
	$(call step,MAVEN,$@)
	$(Q)mvn -q -B -Dstyle.color=never -f $< \
		org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath \
		-Dmdep.outputFile=$(abspath $@) -Dmdep.regenerateFile

# Stands for all of those jars, in order, so that commands and job.xml stay short.
build/tests/hadoop/hadoop.jar: $(HADOOP_CLASSPATH)
	$(call step,JAR,$@)
	$(Q){ echo 'Class-Path: '; tr : '\n' <$< | sed 's/^/  /'; echo; } >$@.manifest
	$(Q)jar cfm $@ $@.manifest

$(HADOOP_TEST_JAR): $(shell find tests/hadoop -name '*.java') $(HADOOP_CLASSPATH)
	$(call step,JAVAC,$@)
	$(Q)rm -rf $(@D)/classes
	$(Q)javac -J-XX:TieredStopAtLevel=1 -Xlint:all,-path,-classfile -Werror -proc:none \
		-cp "$$(cat $(HADOOP_CLASSPATH))" -d $(@D)/classes $(filter %.java,$^)
	$(Q)jar cf $@ -C $(@D)/classes .

test-hadoop: build/taskmeter hadoop-programs
	$(Q)$(PYTEST) tests/hadoop
