import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs an SQL script on a local Spark, and prints each query's rows as a JSON array. */
public final class RunScript {
    private RunScript() {}

    public static void main(String[] arguments) throws IOException {
        String script = Files.readString(Paths.get(arguments[0]));
        try (SparkSession spark = SparkSession.builder().master("local[1]").getOrCreate()) {
            for (String statement : script.split(";\n")) {
                Dataset<Row> result = spark.sql(statement);
                if (result.columns().length > 0) {
                    System.out.println(result.toJSON().collectAsList());
                }
            }
        }
    }
}
