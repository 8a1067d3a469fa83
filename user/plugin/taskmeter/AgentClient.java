package taskmeter;

import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.net.NetUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This JVM's one connection to the agent. It speaks HTTP itself because HttpURLConnection hides
 * its socket, whose other end must be shown to be root's.
 */
final class AgentClient {
  private static final Logger LOG = LoggerFactory.getLogger(AgentClient.class);
  private static final Map<String, AgentClient> CLIENTS = new ConcurrentHashMap<>();
  private static final int TIMEOUT_MS = 1000;
  /** After a failure, so that a hung agent costs one timeout and not one for each container. */
  private static final long PAUSE_NS = TimeUnit.SECONDS.toNanos(5);

  private static final String LENGTH_HEADER = "Content-Length: ";

  private final String address;
  private Socket socket;
  private DataInputStream input;
  private boolean away;
  private long failedAt;

  private AgentClient(String address) {
    this.address = address;
  }

  static AgentClient of(String address) {
    return CLIENTS.computeIfAbsent(address, AgentClient::new);
  }

  /** Null if the agent is away or does not follow that tree. */
  synchronized TreeReading read(String pid) {
    if (away && System.nanoTime() - failedAt < PAUSE_NS) {
      return null;
    }
    boolean reused = socket != null;
    try {
      String body = get("/tree/" + pid);
      TreeReading reading = body == null ? null : new TreeReading(body);
      if (!reused) {
        LOG.info("Reading process trees from the taskmeter agent at {}", address);
      }
      away = false;
      return reading;
    } catch (IOException | RuntimeException cause) {
      disconnect();
      // The agent closes quiet connections when it needs the room, and at a restart.
      if (reused && !(cause instanceof SocketTimeoutException)) {
        return read(pid);
      }
      if (!away) {
        LOG.warn("Reading procfs until the taskmeter agent at {} answers: {}", address, "" + cause);
      }
      away = true;
      failedAt = System.nanoTime();
      return null;
    }
  }

  private String get(String path) throws IOException {
    boolean fresh = socket == null;
    if (fresh) {
      socket = new Socket(Proxy.NO_PROXY);
      socket.setSoTimeout(TIMEOUT_MS);
      socket.connect(NetUtils.createSocketAddr(address), TIMEOUT_MS);
      input = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    }
    String request = "GET " + path + " HTTP/1.1\r\nHost: " + address + "\r\n\r\n";
    socket.getOutputStream().write(request.getBytes(StandardCharsets.US_ASCII));
    if (fresh) {
      // A connection has no owner until it is accepted.
      input.mark(1);
      input.readByte();
      input.reset();
      if (!peerIsRoot("tcp") && !peerIsRoot("tcp6")) {
        throw new IOException("the server there is not a process of root on this node");
      }
    }
    boolean found = readLine().startsWith("HTTP/1.1 200 ");
    int length = 0;
    for (String header = readLine(); !header.isEmpty(); header = readLine()) {
      if (header.startsWith(LENGTH_HEADER)) {
        length = Integer.parseInt(header.substring(LENGTH_HEADER.length()));
      }
    }
    byte[] body = new byte[length];
    input.readFully(body);
    return found ? new String(body, StandardCharsets.US_ASCII) : null;
  }

  private String readLine() throws IOException {
    StringBuilder line = new StringBuilder();
    for (int next = input.read(); next != '\n'; next = input.read()) {
      if (next < 0) {
        throw new EOFException("the connection was closed");
      }
      line.append((char) next);
    }
    return line.toString().trim();
  }

  /** While the agent is away anyone can take its port, and false figures get tasks killed. */
  private boolean peerIsRoot(String protocol) throws IOException {
    Path table = Paths.get("/proc/net", protocol);
    if (!Files.exists(table)) {
      return false;
    }
    String theirs = asInTable(socket.getInetAddress(), socket.getPort());
    String ours = asInTable(socket.getLocalAddress(), socket.getLocalPort());
    try (BufferedReader rows = Files.newBufferedReader(table)) {
      // Columns: 1 and 2 are the ends, 7 the uid, and 9 the inode, which a closed socket lacks.
      return rows.lines()
          .filter(row -> row.contains(ours))
          .map(row -> row.trim().split(" +"))
          .filter(row -> row[1].endsWith(theirs) && row[2].endsWith(ours))
          .anyMatch(row -> row[7].equals("0") && !row[9].equals("0"));
    }
  }

  /** An IPv4 address also ends the IPv6 address that it is mapped to. */
  private static String asInTable(InetAddress host, int port) {
    StringBuilder text = new StringBuilder();
    ByteBuffer words = ByteBuffer.wrap(host.getAddress()).order(ByteOrder.nativeOrder());
    while (words.hasRemaining()) {
      text.append(String.format("%08X", words.getInt()));
    }
    return text + String.format(":%04X", port);
  }

  private void disconnect() {
    IOUtils.closeSocket(socket);
    socket = null;
  }
}
