package taskmeter;

import java.util.HashMap;
import java.util.Map;
import java.util.function.ToLongFunction;

/** The agent's figures for one process tree at one moment. */
final class TreeReading {
  private static final class Member {
    long rssBytes;
    long virtualBytes;
    int age = 1;
  }

  final long cpuMillis;
  /** By pid and start time, so that a reused pid starts young. */
  private final Map<String, Member> members = new HashMap<>();

  /** A line of CPU nanoseconds, then a line for each process: pid, start, RSS, virtual size. */
  TreeReading(String text) {
    String[] lines = text.split("\n");
    cpuMillis = Long.parseLong(lines[0]) / 1_000_000;
    for (int i = 1; i < lines.length; i++) {
      String[] words = lines[i].split(" ");
      Member member = new Member();
      member.rssBytes = Long.parseLong(words[2]);
      member.virtualBytes = Long.parseLong(words[3]);
      members.put(words[0] + " " + words[1], member);
    }
  }

  /** A process's age is the number of readings that it has been in. */
  void ageFrom(TreeReading earlier) {
    members.forEach(
        (key, member) -> {
          Member before = earlier.members.get(key);
          member.age = before == null ? 1 : before.age + 1;
        });
  }

  long rssBytes(int olderThanAge) {
    return sum(olderThanAge, member -> member.rssBytes);
  }

  long virtualBytes(int olderThanAge) {
    return sum(olderThanAge, member -> member.virtualBytes);
  }

  private long sum(int olderThanAge, ToLongFunction<Member> size) {
    return members.values().stream().filter(m -> m.age > olderThanAge).mapToLong(size).sum();
  }
}
