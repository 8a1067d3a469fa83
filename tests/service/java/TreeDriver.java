import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.util.ResourceCalculatorProcessTree;

/**
 * Reads lines of "CLASS PID [KEY=VALUE]...". Each updates the tree that it names, made as Hadoop
 * makes it, and prints that tree's figures as JSON.
 */
public class TreeDriver {
  public static void main(String[] arguments) throws Exception {
    Map<String, ResourceCalculatorProcessTree> trees = new HashMap<>();
    BufferedReader input =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      if (!trees.containsKey(line)) {
        trees.put(line, newTree(line.split(" ")));
      }
      ResourceCalculatorProcessTree tree = trees.get(line);
      tree.updateProcessTree();
      System.out.printf(
          Locale.ROOT,
          "{\"rss\": %d, \"aged_rss\": %d, \"vmem\": %d, \"aged_vmem\": %d, \"cpu_ms\": %d,"
              + " \"cpu_percent\": %f, \"leads_group\": %b, \"from_agent\": %b,"
              + " \"dump_lines\": %d, \"java\": \"%s\"}%n",
          tree.getRssMemorySize(),
          tree.getRssMemorySize(1),
          tree.getVirtualMemorySize(),
          tree.getVirtualMemorySize(1),
          tree.getCumulativeCpuTime(),
          tree.getCpuUsagePercent(),
          tree.checkPidPgrpidForMatch(),
          tree.toString().contains("from the agent"),
          tree.getProcessTreeDump().split("\t\\|- ").length,
          System.getProperty("java.specification.version"));
    }
  }

  private static ResourceCalculatorProcessTree newTree(String[] words) throws Exception {
    Configuration conf = new Configuration(false);
    for (int i = 2; i < words.length; i++) {
      conf.set(words[i].split("=")[0], words[i].split("=")[1]);
    }
    return ResourceCalculatorProcessTree.getResourceCalculatorProcessTree(
        words[1], Class.forName(words[0]).asSubclass(ResourceCalculatorProcessTree.class), conf);
  }
}
