import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;

/** A Spark job with a shuffle. */
public final class Squares {
  public static void main(String[] arguments) {
    try (JavaSparkContext spark = new JavaSparkContext()) {
      int sum =
          spark
              .parallelize(List.of(1, 2, 3, 4), 4)
              .repartition(2)
              .map(n -> n * n)
              .reduce(Integer::sum);
      if (sum != 30) {
        throw new IllegalStateException("the sum is " + sum);
      }
    }
  }
}
