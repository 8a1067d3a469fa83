import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.yarn.util.ProcfsBasedProcessTree;
import org.apache.log4j.Level;
import org.apache.log4j.Logger;

/** For each line of input, reads every tree as the NodeManager does and prints how many live. */
public final class PollTrees {
    private PollTrees() {}

    public static void main(String[] rootPids) throws IOException {
        Logger.getRootLogger().setLevel(Level.OFF);
        List<ProcfsBasedProcessTree> trees = new ArrayList<>();
        for (String pid : rootPids) {
            trees.add(new ProcfsBasedProcessTree(pid));
        }
        while (System.in.read() == '\n') {
            int live = 0;
            for (ProcfsBasedProcessTree tree : trees) {
                tree.updateProcessTree();
                tree.getCpuUsagePercent();
                if (tree.getRssMemorySize() > 0 && tree.getVirtualMemorySize() > 0) {
                    live++;
                }
            }
            System.out.println(live);
        }
    }
}
