import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Mapper;

/**
 * A mapper that uses what its settings say, in this order. Each is off unless set.
 *
 * <pre>
 * work.attempts        a regular expression: attempts whose id lacks it only read their input
 * work.emit            true: pass each line on
 * work.heap-mb         hold this much heap to the end
 * work.heap-per-input  and this many bytes for each byte of the split
 * work.direct-mb       hold this much outside the heap (see -XX:MaxDirectMemorySize)
 * work.garbage-mb      allocate and drop this much
 * work.spike-mb        hold this much heap, drop it, and collect
 * work.cpu-ms          burn this much CPU
 * work.command         run this with sh -c, $1 being the attempt id, and fail if it does
 * work.gate            a folder: make a file named for the attempt in it, then wait for "open"
 * work.sleep-ms        sleep
 * work.fail            true: throw
 * </pre>
 */
public class Work extends Mapper<LongWritable, Text, LongWritable, Text> {
  private static final int CHUNK = 64 << 10;
  private static volatile Object sink;
  private final List<Object> held = new ArrayList<>();

  @Override
  public void run(Context context) throws IOException, InterruptedException {
    Configuration conf = context.getConfiguration();
    String attempt = context.getTaskAttemptID().toString();
    boolean emit = conf.getBoolean("work.emit", false);
    while (context.nextKeyValue()) {
      if (emit) {
        context.write(context.getCurrentKey(), context.getCurrentValue());
      }
    }
    if (!attempt.matches(".*(" + conf.get("work.attempts", "") + ").*")) {
      return;
    }

    double perInput = conf.getDouble("work.heap-per-input", 0);
    held.add(allocate(bytes(conf, "work.heap-mb")));
    held.add(allocate((long) (perInput * context.getInputSplit().getLength())));
    held.add(ByteBuffer.allocateDirect((int) bytes(conf, "work.direct-mb")));
    for (long left = bytes(conf, "work.garbage-mb"); left > 0; left -= CHUNK) {
      sink = new byte[CHUNK];
    }
    if (bytes(conf, "work.spike-mb") > 0) {
      sink = allocate(bytes(conf, "work.spike-mb"));
      sink = null;
      System.gc();
    }
    burn(conf.getLong("work.cpu-ms", 0));
    runCommand(conf.get("work.command"), attempt);
    waitAtGate(conf.get("work.gate"), attempt, context);
    Thread.sleep(conf.getLong("work.sleep-ms", 0));
    if (conf.getBoolean("work.fail", false)) {
      throw new IOException("work.fail is set");
    }
  }

  private static long bytes(Configuration conf, String key) {
    return conf.getLong(key, 0) << 20;
  }

  private static List<byte[]> allocate(long bytes) {
    List<byte[]> chunks = new ArrayList<>();
    for (; bytes > 0; bytes -= CHUNK) {
      chunks.add(new byte[CHUNK]);
    }
    return chunks;
  }

  private static void burn(long millis) {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long end = threads.getCurrentThreadCpuTime() + millis * 1_000_000;
    while (threads.getCurrentThreadCpuTime() < end) {
      double sum = 0;
      for (int i = 0; i < 100_000; i++) {
        sum += Math.sqrt(i);
      }
      sink = sum;
    }
  }

  private static void runCommand(String command, String attempt)
      throws IOException, InterruptedException {
    if (command == null) {
      return;
    }
    if (new ProcessBuilder("sh", "-c", command, "sh", attempt).inheritIO().start().waitFor() != 0) {
      throw new IOException("work.command failed");
    }
  }

  private static void waitAtGate(String gate, String attempt, Context context)
      throws IOException, InterruptedException {
    if (gate == null) {
      return;
    }
    new File(gate, attempt).createNewFile();
    while (!new File(gate, "open").exists()) {
      context.progress();
      Thread.sleep(100);
    }
  }
}
