import java.lang.management.ManagementFactory;
import java.util.concurrent.SynchronousQueue;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.event.AsyncDispatcher;
import org.apache.hadoop.yarn.server.nodemanager.DefaultContainerExecutor;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.monitor.ContainerStartMonitoringEvent;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.monitor.ContainersMonitorImpl;
import org.apache.hadoop.yarn.server.nodemanager.metrics.NodeManagerMetrics;
import org.apache.log4j.Level;
import org.apache.log4j.Logger;
import org.apache.log4j.varia.NullAppender;

/**
 * Runs the NodeManager's own monitor over running processes: CLASS AGENT PID... For each line of
 * input it lets one pass run, and prints the monitor thread's CPU so far and the megabytes it saw.
 */
public class MonitorCost {
  private static final SynchronousQueue<Long> PASS_ENDS = new SynchronousQueue<>();
  private static final SynchronousQueue<Boolean> PASS_STARTS = new SynchronousQueue<>();

  private static final class Pids extends DefaultContainerExecutor {
    @Override
    public String getProcessId(ContainerId container) {
      return Long.toString(container.getContainerId());
    }
  }

  private static final class Node extends NodeManager.NMContext {
    Node(Configuration conf) {
      super(null, null, null, null, null, false, conf);
    }

    /** The monitor asks for these once, at the end of each pass. */
    @Override
    public NodeManagerMetrics getNodeManagerMetrics() {
      try {
        if (Thread.currentThread().getName().equals("Container Monitor")) {
          PASS_ENDS.put(ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime());
          PASS_STARTS.take();
        }
      } catch (InterruptedException stopped) {
        Thread.currentThread().interrupt();
      }
      return null;
    }
  }

  public static void main(String[] arguments) throws Exception {
    Logger.getRootLogger().addAppender(new NullAppender());
    Logger.getRootLogger().setLevel(Level.INFO);
    Configuration conf = new YarnConfiguration();
    conf.set(YarnConfiguration.NM_CONTAINER_MON_PROCESS_TREE, arguments[0]);
    conf.set("taskmeter.agent.address", arguments[1]);
    conf.setInt(YarnConfiguration.NM_CONTAINER_MON_INTERVAL_MS, 20);
    ContainersMonitorImpl monitor =
        new ContainersMonitorImpl(new Pids(), new AsyncDispatcher(), new Node(conf));
    monitor.init(conf);
    ApplicationAttemptId application =
        ApplicationAttemptId.newInstance(ApplicationId.newInstance(1, 1), 1);
    for (int i = 2; i < arguments.length; i++) {
      ContainerId id = ContainerId.newContainerId(application, Long.parseLong(arguments[i]));
      monitor.handle(new ContainerStartMonitoringEvent(id, 1L << 40, 1L << 40, 1, 0, 0));
    }
    monitor.start();
    PASS_ENDS.take();
    while (System.in.read() >= 0) {
      PASS_STARTS.put(true);
      long cpuNs = PASS_ENDS.take();
      System.out.println(cpuNs + " " + monitor.getContainersUtilization().getPhysicalMemory());
    }
    System.exit(0);
  }
}
