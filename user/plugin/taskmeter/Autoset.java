package taskmeter;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.JobSubmissionFiles;
import org.apache.hadoop.security.UserGroupInformation;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks {@code taskmeter autoset} about a staged job, and writes the answer into its job.xml. */
final class Autoset {
  private static final Logger LOG = LoggerFactory.getLogger(Autoset.class);
  // Not a job setting: a shared gateway must not run a program that a tenant names.
  private static final String PROGRAM = System.getProperty("taskmeter.program", "taskmeter");

  private final FileSystem staging;
  private final Path folder;
  private final Path jobFile;

  private Autoset(Configuration client, Path folder) throws IOException {
    this.staging = folder.getFileSystem(client);
    this.folder = folder;
    this.jobFile = JobSubmissionFiles.getJobConfPath(folder);
  }

  /** On any failure the job stays as it is. */
  static void resize(Configuration client, Path folder) throws InterruptedException {
    try {
      new Autoset(client, folder).resize();
    } catch (IOException | RuntimeException | LinkageError e) {
      LOG.warn("taskmeter left the job's memory as it is: {}", e.toString());
    }
  }

  private void resize() throws IOException, InterruptedException {
    Configuration job = read(staging.open(jobFile));
    if (!job.getBoolean("map.memory-autoset.enabled", false)) {
      return;
    }
    File scratch = Files.createTempDirectory("taskmeter").toFile();
    try {
      Configuration advice = ask(job, scratch);
      List<String> changes = new ArrayList<>();
      for (Map.Entry<String, String> setting : advice) {
        job.set(setting.getKey(), setting.getValue(), "taskmeter");
        // Java options may hold secrets.
        if (!setting.getKey().endsWith("opts")) {
          changes.add(setting.toString());
        }
      }
      replaceJobFile(job);
      LOG.info("taskmeter set {}", changes);
    } finally {
      FileUtil.fullyDelete(scratch);
    }
  }

  private static Configuration read(InputStream source) throws IOException {
    try (InputStream in = source) {
      Configuration conf = new Configuration(false);
      conf.addResource(in);
      conf.size(); // parses the stream while it is open
      return conf;
    }
  }

  private String fetch(Path file, File scratch) throws IOException {
    File copy = new File(scratch, file.getName());
    try (InputStream in = staging.open(file)) {
      Files.copy(in, copy.toPath());
    }
    return copy.getPath();
  }

  private List<String> command(Configuration job, File scratch) throws IOException {
    List<String> command = new ArrayList<>(Arrays.asList(PROGRAM, "autoset", "--format=xml"));
    command.add("--conf=" + fetch(jobFile, scratch));
    command.add("--splits=" + fetch(JobSubmissionFiles.getJobSplitMetaFile(folder), scratch));
    command.add("--user=" + UserGroupInformation.getCurrentUser().getShortUserName());
    for (String store : job.getTrimmedStrings("taskmeter.stores")) {
      command.add("--store=" + store);
    }
    for (String uid : job.getTrimmedStrings("taskmeter.uids")) {
      command.add("--uid=" + uid);
    }
    return command;
  }

  private Configuration ask(Configuration job, File scratch)
      throws IOException, InterruptedException {
    long seconds = job.getTimeDuration("taskmeter.timeout", 20, TimeUnit.SECONDS);
    File answer = new File(scratch, "answer.xml");
    File messages = new File(scratch, "messages");
    Process process =
        new ProcessBuilder(command(job, scratch))
            .redirectOutput(answer)
            .redirectError(messages)
            .start();
    try {
      if (!process.waitFor(seconds, TimeUnit.SECONDS)) {
        throw new IOException("no answer in " + seconds + " s; raise taskmeter.timeout");
      }
    } finally {
      process.destroyForcibly();
    }
    String said = new String(Files.readAllBytes(messages.toPath()), StandardCharsets.UTF_8).trim();
    if (process.exitValue() != 0) {
      throw new IOException("exit status " + process.exitValue() + ": " + said);
    }
    LOG.info(said);
    return read(Files.newInputStream(answer.toPath()));
  }

  /** The old file stays whole until the new one is, and comes back if that cannot take its name. */
  private void replaceJobFile(Configuration job) throws IOException {
    Path resized = jobFile.suffix(".resized");
    Path original = jobFile.suffix(".original");
    try (OutputStream out =
        FileSystem.create(staging, resized, JobSubmissionFiles.JOB_FILE_PERMISSION)) {
      job.writeXml(out);
    }
    rename(jobFile, original);
    try {
      rename(resized, jobFile);
    } catch (IOException e) {
      rename(original, jobFile);
      throw e;
    }
  }

  private void rename(Path from, Path to) throws IOException {
    if (!staging.rename(from, to)) {
      throw new IOException("cannot rename " + from + " to " + to);
    }
  }
}
