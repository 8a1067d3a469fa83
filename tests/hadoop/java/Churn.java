import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Mapper;

/** Keeps a table of small objects and replaces them as it reads, as in-mapper combining does. */
public class Churn extends Mapper<LongWritable, Text, LongWritable, Text> {
  private static final int KEYS = 500_000;
  private static final int UPDATES_PER_LINE = 2000;
  private final Map<Integer, String> table = new HashMap<>();
  private final Random random = new Random(1);

  @Override
  protected void map(LongWritable offset, Text line, Context context) {
    String text = line.toString();
    for (int i = 0; i < UPDATES_PER_LINE; i++) {
      table.put(random.nextInt(KEYS), text.substring(0, Math.min(text.length(), 40 + i % 40)));
    }
  }

  @Override
  protected void cleanup(Context context) throws IOException, InterruptedException {
    context.write(new LongWritable(table.size()), new Text());
  }
}
