import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.lib.input.CombineFileSplit;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;
import org.apache.hadoop.mapreduce.split.JobSplitWriter;

/**
 * Has Hadoop's own classes read the site-*.xml files in each folder under the first argument, and
 * write a job.splitmetainfo into the second. Each further argument is a split's length, or the
 * lengths of a combined split joined by "+".
 */
public final class HadoopsReading {
  public static void main(String[] arguments) throws Exception {
    Map<String, Object> readings = new HashMap<>();
    for (File folder : new File(arguments[0]).listFiles()) {
      try {
        readings.put(folder.getName(), read(folder));
      } catch (RuntimeException refused) {
        readings.put(folder.getName(), null);
      }
    }
    writeSplits(new Path(arguments[1]), Arrays.asList(arguments).subList(2, arguments.length));
    System.out.println(new ObjectMapper().writeValueAsString(readings));
  }

  private static Map<String, Object> read(File folder) {
    JobConf conf = new JobConf();
    File[] files = folder.listFiles((parent, name) -> name.startsWith("site-"));
    Arrays.sort(files);
    for (File file : files) {
      conf.addResource(new Path(file.getPath()));
    }
    return Map.of(
        "memory_mb", conf.getMemoryRequired(TaskType.MAP),
        "heap_mb", JobConf.parseMaximumHeapSizeMB(conf.getTaskJavaOpts(TaskType.MAP)),
        "unit_bytes", conf.getLongBytes("map.unit-input.length", 1 << 30));
  }

  private static InputSplit split(String text) {
    long[] lengths = Arrays.stream(text.split("\\+")).mapToLong(Long::parseLong).toArray();
    String[] hosts = {"node-1", "n\u0153ud-" + "2".repeat(200)};
    Path[] paths = new Path[lengths.length];
    Arrays.fill(paths, new Path("/input"));
    return lengths.length == 1
        ? new FileSplit(paths[0], 0, lengths[0], hosts)
        : new CombineFileSplit(paths, new long[lengths.length], lengths, hosts);
  }

  private static void writeSplits(Path folder, List<String> lengths)
      throws IOException, InterruptedException {
    JobConf conf = new JobConf();
    InputSplit[] splits = lengths.stream().map(HadoopsReading::split).toArray(InputSplit[]::new);
    JobSplitWriter.createSplitFiles(folder, conf, FileSystem.getLocal(conf), splits);
  }
}
