package org.apache.hadoop.mapreduce.jobhistory; // EventWriter.write is package-private.

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.FileSystemCounter;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.TaskID;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.yarn.api.records.ContainerId;

/**
 * Hadoop's own writer and parser of job histories. Runs any number of these:
 *
 * <pre>
 * write FILE BINARY|JSON ATTEMPTS   a made-up job, the same each time
 * dump FILE                         a line of JSON for each attempt
 * time FILE                         how many attempts, and the seconds that parsing took
 * </pre>
 */
public final class HistoryTool {
  private static final JobID JOB = new JobID("1700000000000", 1);
  private static final long TIME = 1_700_000_000_000L;
  private static final int[][] PROGRESS = new int[4][12];

  private HistoryTool() {}

  public static void main(String[] arguments) throws IOException {
    for (int i = 0; i < arguments.length; ) {
      String verb = arguments[i++];
      String file = arguments[i++];
      switch (verb) {
        case "write" -> write(file, arguments[i++], Integer.parseInt(arguments[i++]));
        case "dump" -> dump(file);
        case "time" -> time(file);
        default -> throw new IllegalArgumentException(verb);
      }
    }
  }

  /** Those of a real map, and a user's that has the name of one of Hadoop's. */
  private static Counters counters(Random random) {
    Counters counters = new Counters();
    for (TaskCounter counter : TaskCounter.values()) {
      if (!counter.name().matches("REDUCE_.*|SHUFFLED_MAPS")) {
        counters.findCounter(counter).setValue(random.nextLong() >>> (24 + random.nextInt(40)));
      }
    }
    for (int i = 0; i < 5; i++) {
      counters.findCounter("hdfs", FileSystemCounter.values()[i]).setValue(random.nextInt(1 << 30));
      counters.findCounter("file", FileSystemCounter.values()[i]).setValue(random.nextInt(1 << 30));
    }
    counters.findCounter("User", "CPU_MILLISECONDS").setValue(-1);
    return counters;
  }

  private static void writeAttempt(EventWriter writer, int index, Random random)
      throws IOException {
    TaskID task = new TaskID(JOB, TaskType.MAP, index);
    TaskAttemptID id = new TaskAttemptID(task, 0);
    ContainerId container =
        ContainerId.fromString(String.format("container_%d_0001_01_%06d", TIME, index + 2));
    writer.write(new TaskStartedEvent(task, TIME, TaskType.MAP, "node1,node2,node3"));
    writer.write(
        new TaskAttemptStartedEvent(
            id, TaskType.MAP, TIME, "node1", 8042, 13562, container, "NODE_LOCAL", "VIRGIN"));
    boolean fails = index % 50 == 1;
    if (!fails) {
      Counters counters = counters(random);
      writer.write(
          new MapAttemptFinishedEvent(
              id, TaskType.MAP, "SUCCEEDED", TIME, TIME, "node1", 1, "/r", "", counters, PROGRESS));
      writer.write(new TaskFinishedEvent(task, id, TIME, TaskType.MAP, "SUCCEEDED", counters));
    }
    boolean losesItsNode = index % 50 == 2;
    if (fails || losesItsNode) {
      String status = fails ? "FAILED" : "KILLED";
      writer.write(
          new TaskAttemptUnsuccessfulCompletionEvent(
              id, TaskType.MAP, status, TIME, "node1", 1, "/r", "\0\n", counters(random), PROGRESS));
    }
  }

  private static void write(String file, String mode, int attempts) throws IOException {
    Random random = new Random(5);
    EventWriter writer =
        new EventWriter(
            new FSDataOutputStream(new BufferedOutputStream(new FileOutputStream(file)), null),
            EventWriter.WriteMode.valueOf(mode));
    writer.write(new JobSubmittedEvent(JOB, "made up", "ann", TIME, "job.xml", Map.of(), "q"));
    writer.write(new JobInitedEvent(JOB, TIME, attempts, 0, "INITED", false));
    for (int index = 0; index < attempts; index++) {
      writeAttempt(writer, index, random);
    }
    Counters totals = counters(random);
    writer.write(new JobFinishedEvent(JOB, TIME, attempts, 0, 0, 0, 0, 0, totals, totals, totals));
    writer.close();
  }

  private static JobHistoryParser open(String file) throws IOException {
    return new JobHistoryParser(FileSystem.getLocal(new Configuration()).getRaw(), new Path(file));
  }

  private static void time(String file) throws IOException {
    JobHistoryParser parser = open(file);
    long start = System.nanoTime();
    int tasks = parser.parse().getAllTasks().size();
    System.out.println(tasks + " " + (System.nanoTime() - start) / 1e9);
  }

  private static void dump(String file) throws IOException {
    ObjectMapper json = new ObjectMapper();
    for (JobHistoryParser.TaskInfo task : open(file).parse().getAllTasks().values()) {
      for (JobHistoryParser.TaskAttemptInfo attempt : task.getAllTaskAttempts().values()) {
        Map<String, Long> reported = new HashMap<>();
        if (attempt.getCounters() != null) {
          attempt
              .getCounters()
              .getGroup(TaskCounter.class.getName())
              .forEach(counter -> reported.put(counter.getName(), counter.getValue()));
        }
        System.out.println(
            json.writeValueAsString(
                Map.of(
                    "file", file,
                    "attempt_id", attempt.getAttemptId().toString(),
                    "container_id", attempt.getContainerId().toString(),
                    "status", attempt.getTaskStatus(),
                    "reported", reported)));
      }
    }
  }
}
