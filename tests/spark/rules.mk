# Not a suite: Spark's jars, and a job for tests/hadoop/test_spark.py.
hadoop-programs: build/tests/spark/squares.jar

build/tests/spark/squares.jar: tests/spark/Squares.java build/spark.classpath
	$(compile_jar)
