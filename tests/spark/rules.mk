# Not a suite: Spark's jars, and a job for tests/hadoop/test_spark.py.
hadoop-programs: build/tests/spark/squares.jar

build/tests/spark/squares.jar: tests/spark/Squares.java build/spark.classpath
	$(compile_jar)

# For tests/hadoop/test_waste_sql.py.
hadoop-programs: build/tests/spark/run-script.jar build/tests/cli/fill_store

build/tests/spark/run-script.jar: tests/spark/RunScript.java build/spark.classpath
	$(compile_jar)
