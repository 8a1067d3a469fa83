import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;

/**
 * A ResourceManager, a NodeManager and a job client in one JVM. Reads a JSON request from each line
 * of standard input and answers on standard output. Stops at the end of its input.
 */
public final class EmbeddedYarn {
  private final ResourceManager resourceManager = new ResourceManager();
  private final NodeManager nodeManager = new NodeManager();
  private final Map<String, SubmittedJob> jobs = new HashMap<>();

  /** Returns the settings that name the ports which the two have taken. */
  private Map<String, String> start() throws InterruptedException {
    DefaultMetricsSystem.setMiniClusterMode(true);
    resourceManager.init(new YarnConfiguration());
    resourceManager.start();
    Map<String, String> addresses = new HashMap<>();
    for (String key :
        new String[] {
          YarnConfiguration.RM_ADDRESS,
          YarnConfiguration.RM_SCHEDULER_ADDRESS,
          YarnConfiguration.RM_RESOURCE_TRACKER_ADDRESS
        }) {
      addresses.put(key, resourceManager.getConfig().get(key));
    }

    YarnConfiguration conf = new YarnConfiguration();
    addresses.forEach(conf::set);
    nodeManager.init(conf);
    nodeManager.start();
    while (resourceManager.getResourceScheduler().getNumClusterNodes() == 0) {
      Thread.sleep(20);
    }
    addresses.put(
        YarnConfiguration.NM_WEBAPP_ADDRESS,
        "127.0.0.1:" + nodeManager.getNMContext().getHttpPort());
    return addresses;
  }

  private Object answer(JsonNode request) throws Exception {
    String subject = request.path("subject").asText();
    switch (request.get("verb").asText()) {
      case "start":
        return start();
      case "submit":
        SubmittedJob job = new SubmittedJob(subject, request.get("settings"));
        jobs.put(job.id(), job);
        return job.id();
      case "result":
        return jobs.get(subject).result(resourceManager.getRMContext());
      case "kill":
        jobs.get(subject).kill();
        return null;
      case "preempt":
        CapacityScheduler scheduler = (CapacityScheduler) resourceManager.getResourceScheduler();
        scheduler.killContainer(scheduler.getRMContainer(ContainerId.fromString(subject)));
        return null;
      default:
        throw new IllegalArgumentException(request.toString());
    }
  }

  public static void main(String[] arguments) throws Exception {
    PrintStream answers = System.out;
    System.setOut(System.err);
    ObjectMapper json = new ObjectMapper();
    EmbeddedYarn yarn = new EmbeddedYarn();
    BufferedReader requests =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null; ) {
      Map<String, Object> reply = new HashMap<>();
      try {
        reply.put("value", yarn.answer(json.readTree(line)));
      } catch (Exception | Error e) {
        StringWriter trace = new StringWriter();
        e.printStackTrace(new PrintWriter(trace));
        reply.put("error", trace.toString());
      }
      answers.write(json.writeValueAsBytes(reply));
      answers.println();
    }
    // An orderly stop takes many seconds, and nothing here outlives the cluster.
    ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
    Runtime.getRuntime().halt(0);
  }
}
