package taskmeter;

import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.util.ProcfsBasedProcessTree;
import org.apache.hadoop.yarn.util.ResourceCalculatorProcessTree;

/**
 * Takes a container's usage from the taskmeter agent, and from Hadoop's own class whenever the
 * agent cannot give it. Memory is the level at the update and never a peak: YARN kills on it.
 */
public class AgentProcessTree extends ResourceCalculatorProcessTree {
  public static final String ADDRESS_KEY = "taskmeter.agent.address";
  public static final String DEFAULT_ADDRESS = "127.0.0.1:9746";
  private static final Pattern PID = Pattern.compile("[1-9][0-9]*");
  private static final long SHORTEST_INTERVAL_NS = 10_000_000;

  private final String pid;
  private ProcfsBasedProcessTree procfs;
  private TreeReading reading;
  private boolean fromAgent;

  private long cpuMillis = UNAVAILABLE;
  /** What the present source has missed. It keeps the total from falling at a change of source. */
  private long cpuOffsetMillis;

  private float cpuPercent = UNAVAILABLE;
  private long intervalStartNs;
  private long intervalStartCpuMillis = UNAVAILABLE;

  /** The NodeManager makes throwaway trees often, so nothing is opened here. */
  public AgentProcessTree(String pid) {
    super(pid);
    this.pid = pid;
  }

  @Override
  public synchronized void updateProcessTree() {
    TreeReading latest = askAgent();
    boolean switched = fromAgent != (latest != null);
    fromAgent = latest != null;
    if (fromAgent) {
      if (reading != null) {
        latest.ageFrom(reading);
      }
      reading = latest;
    } else {
      if (procfs == null) {
        procfs = newProcfsTree();
      }
      procfs.updateProcessTree();
    }
    updateCpu(fromAgent ? reading.cpuMillis : procfs.getCumulativeCpuTime(), switched);
  }

  private TreeReading askAgent() {
    Configuration conf = getConf() == null ? new Configuration(false) : getConf();
    // That setting asks for a smaller measure than RSS, which the agent does not take.
    boolean smaps = conf.getBoolean(YarnConfiguration.PROCFS_USE_SMAPS_BASED_RSS_ENABLED, false);
    if (smaps || pid == null || !PID.matcher(pid).matches()) {
      return null;
    }
    return AgentClient.of(conf.getTrimmed(ADDRESS_KEY, DEFAULT_ADDRESS)).read(pid);
  }

  private ProcfsBasedProcessTree newProcfsTree() {
    ProcfsBasedProcessTree tree = new ProcfsBasedProcessTree(pid);
    tree.setConf(getConf());
    return tree;
  }

  private void updateCpu(long sourceMillis, boolean switched) {
    if (sourceMillis < 0) {
      return;
    }
    if (switched || sourceMillis + cpuOffsetMillis < cpuMillis) {
      cpuOffsetMillis = Math.max(0, cpuMillis - sourceMillis);
    }
    cpuMillis = sourceMillis + cpuOffsetMillis;

    long now = System.nanoTime();
    if (intervalStartCpuMillis != UNAVAILABLE && now - intervalStartNs < SHORTEST_INTERVAL_NS) {
      return;
    }
    // Across a switch the total also gains what the earlier source had missed, which is no rate.
    if (intervalStartCpuMillis != UNAVAILABLE && (!switched || cpuPercent == UNAVAILABLE)) {
      cpuPercent = (cpuMillis - intervalStartCpuMillis) * 1e8f / (now - intervalStartNs);
    }
    intervalStartNs = now;
    intervalStartCpuMillis = cpuMillis;
  }

  @Override
  public synchronized long getRssMemorySize(int olderThanAge) {
    if (fromAgent) {
      return reading.rssBytes(olderThanAge);
    }
    return procfs == null ? UNAVAILABLE : procfs.getRssMemorySize(olderThanAge);
  }

  @Override
  public synchronized long getVirtualMemorySize(int olderThanAge) {
    if (fromAgent) {
      return reading.virtualBytes(olderThanAge);
    }
    return procfs == null ? UNAVAILABLE : procfs.getVirtualMemorySize(olderThanAge);
  }

  @Override
  public synchronized long getCumulativeCpuTime() {
    return cpuMillis;
  }

  @Override
  public synchronized float getCpuUsagePercent() {
    return cpuPercent;
  }

  /** Asked for when a container is killed. It shows command lines, which the agent never holds. */
  @Override
  public String getProcessTreeDump() {
    ProcfsBasedProcessTree now = newProcfsTree();
    now.updateProcessTree();
    return now.getProcessTreeDump();
  }

  @Override
  public boolean checkPidPgrpidForMatch() {
    return newProcfsTree().checkPidPgrpidForMatch();
  }

  @Override
  public synchronized String toString() {
    return getClass().getName() + "[" + pid + (fromAgent ? " from the agent]" : "]");
  }
}
