import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.TypeConverter;
import org.apache.hadoop.mapreduce.jobhistory.JobHistoryParser;
import org.apache.hadoop.mapreduce.split.JobSplit.TaskSplitMetaInfo;
import org.apache.hadoop.mapreduce.split.SplitMetaInfoReader;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;

/** A MapReduce job, and what Hadoop's own classes say of it. */
final class SubmittedJob {
  private final Job job;
  private final FileSystem files;
  private final TaskSplitMetaInfo[] splits;

  /** The class is a Mapper, or a Consumer of the Job that sets it up. */
  @SuppressWarnings("unchecked")
  SubmittedJob(String className, JsonNode settings) throws Exception {
    Configuration conf = new JobConf();
    settings.fields().forEachRemaining(s -> conf.set(s.getKey(), s.getValue().asText()));
    job = Job.getInstance(conf);
    Class<?> type = Class.forName(className);
    if (Mapper.class.isAssignableFrom(type)) {
      job.setMapperClass(type.asSubclass(Mapper.class));
    } else {
      ((Consumer<Job>) type.getConstructor().newInstance()).accept(job);
    }
    job.submit();
    files = FileSystem.get(conf);
    Path staging = new Path(job.getConfiguration().get("mapreduce.job.dir"));
    splits = SplitMetaInfoReader.readSplitMetaInfo(job.getJobID(), files, conf, staging);
  }

  String id() {
    return job.getJobID().toString();
  }

  void kill() throws IOException {
    job.killJob();
  }

  /** Null while the job runs. */
  Map<String, Object> result(RMContext yarn) throws IOException {
    RMApp application = yarn.getRMApps().get(TypeConverter.toYarn(job.getJobID()).getAppId());
    FinalApplicationStatus status = application.getFinalApplicationStatus();
    if (status == FinalApplicationStatus.UNDEFINED) {
      return null;
    }
    Map<String, Object> result = new HashMap<>();
    result.put("succeeded", status == FinalApplicationStatus.SUCCEEDED);
    result.put("diagnostics", application.getDiagnostics().toString());
    String done = job.getConfiguration().get("mapreduce.jobhistory.intermediate-done-dir");
    for (FileStatus file : files.globStatus(new Path(done, "*/" + id() + "-*.jhist"))) {
      JobHistoryParser.JobInfo history = new JobHistoryParser(files, file.getPath()).parse();
      List<Object> attempts = new ArrayList<>();
      for (JobHistoryParser.TaskInfo task : history.getAllTasks().values()) {
        task.getAllTaskAttempts().values().forEach(attempt -> attempts.add(describe(attempt)));
      }
      result.put("history", file.getPath().toUri().getPath());
      result.put("attempts", attempts);
      result.put("counters", describe(history.getTotalCounters()));
      result.put("master_container_id", history.getLatestAMInfo().getContainerId().toString());
    }
    return result;
  }

  private Map<String, Object> describe(JobHistoryParser.TaskAttemptInfo attempt) {
    boolean map = attempt.getAttemptId().getTaskType() == TaskType.MAP;
    int index = attempt.getAttemptId().getTaskID().getId();
    Map<String, Object> row = new HashMap<>();
    row.put("attempt_id", attempt.getAttemptId().toString());
    row.put("container_id", String.valueOf(attempt.getContainerId()));
    row.put("kind", map ? "map" : "reduce");
    row.put("status", attempt.getTaskStatus());
    row.put("diagnostics", attempt.getError());
    row.put("millis", attempt.getFinishTime() - attempt.getStartTime());
    row.put("input_bytes", map ? splits[index].getInputDataLength() : null);
    row.put("counters", describe(attempt.getCounters()));
    return row;
  }

  private static Map<String, Long> describe(Counters counters) {
    Map<String, Long> values = new HashMap<>();
    if (counters != null) {
      counters.forEach(group -> group.forEach(c -> values.put(c.getName(), c.getValue())));
    }
    return values;
  }
}
