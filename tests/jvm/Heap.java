import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/** Does what its arguments say, in order, and prints the JVM's own figures as JSON. */
public final class Heap {
  private static final int CHUNK = 16 << 10;
  private static final int SMALL_CHUNK = 128;
  private static final List<byte[]> HELD = new ArrayList<>();
  private static volatile Object sink;

  private Heap() {}

  public static void main(String[] steps) throws Exception {
    List<GarbageCollectorMXBean> beans = ManagementFactory.getGarbageCollectorMXBeans();
    for (String step : steps) {
      String[] parts = step.split("=");
      int amount = parts.length > 1 ? Integer.parseInt(parts[1]) : 0;
      switch (parts[0]) {
        case "hold" -> allocate(amount, CHUNK, true);
        case "garbage" -> allocate(amount, CHUNK, false);
        case "litter" -> allocate(amount, SMALL_CHUNK, false);
        case "drop" -> HELD.clear();
        case "collect" -> System.gc();
        case "sleep" -> Thread.sleep(amount);
        case "print" -> print(beans);
        case "wait" -> System.in.read();
        default -> throw new IllegalArgumentException(step);
      }
    }
  }

  private static void allocate(int mebibytes, int chunkBytes, boolean hold) {
    for (long left = (long) mebibytes << 20; left > 0; left -= chunkBytes) {
      // With its header, an array then fills a chunk exactly.
      byte[] chunk = new byte[chunkBytes - 16];
      sink = chunk;
      if (hold) {
        HELD.add(chunk);
      }
    }
  }

  private static void print(List<GarbageCollectorMXBean> beans) {
    long millis = 0;
    long count = 0;
    for (GarbageCollectorMXBean bean : beans) {
      millis += bean.getCollectionTime();
      count += bean.getCollectionCount();
    }
    long committed = Runtime.getRuntime().totalMemory();
    System.out.println(
        "{\"gc_ms\":" + millis + ",\"count\":" + count + ",\"committed\":" + committed + "}");
  }
}
