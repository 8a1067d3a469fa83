package taskmeter;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.YARNRunner;
import org.apache.hadoop.mapred.YarnClientProtocolProvider;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.MRConfig;
import org.apache.hadoop.mapreduce.protocol.ClientProtocol;
import org.apache.hadoop.security.Credentials;

/**
 * Submits to YARN as Hadoop does, but resizes the job first. Hadoop takes the first provider on the
 * class path that accepts a job, so this jar must come before its MapReduce jars.
 */
public final class AutosetProvider extends YarnClientProtocolProvider {
  @Override
  public ClientProtocol create(Configuration conf) {
    if (!MRConfig.YARN_FRAMEWORK_NAME.equals(conf.get(MRConfig.FRAMEWORK_NAME))) {
      return null;
    }
    return new YARNRunner(conf) {
      // By now the splits and job.xml are staged, and YARN knows of neither.
      @Override
      public JobStatus submitJob(JobID id, String folder, Credentials credentials)
          throws IOException, InterruptedException {
        Autoset.resize(conf, new Path(folder));
        return super.submitJob(id, folder, credentials);
      }
    };
  }
}
