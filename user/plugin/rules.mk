# `make jar` builds the classes that Hadoop loads. It needs a JDK and Maven; plain `make` does not.
JAR := build/taskmeter.jar
JAR_SOURCES := $(shell find user/plugin -name '*.java')
# Compiled against these, and shipped without them: every Hadoop has its own.
JAR_LIBRARIES := build/plugin/lib/hadoop-client-api.jar build/plugin/lib/slf4j-api.jar
build/plugin/lib/hadoop-client-api.jar: ARTIFACT := org.apache.hadoop:hadoop-client-api:3.4.2
build/plugin/lib/slf4j-api.jar: ARTIFACT := org.slf4j:slf4j-api:1.7.36

.PHONY: jar
jar: $(JAR)
hadoop-programs: $(JAR)

$(JAR_LIBRARIES):
	$(call step,MAVEN,$@)
	$(Q)flock build/maven.lock mvn -q -B org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
		-Dartifact=$(ARTIFACT) -DoutputDirectory=$(abspath $(@D)) -Dmdep.stripVersion

$(JAR): $(JAR_SOURCES) $(wildcard user/plugin/META-INF/services/*) $(JAR_LIBRARIES)
	$(call step,JAVAC,$@)
	$(Q)rm -rf build/plugin/classes
	$(Q)javac -J-XX:TieredStopAtLevel=1 --release 8 -Xlint:all,-options,-classfile -Werror \
		-proc:none -cp 'build/plugin/lib/*' -d build/plugin/classes $(JAR_SOURCES)
	$(Q)jar cf $@ -C build/plugin/classes . -C user/plugin META-INF/services
