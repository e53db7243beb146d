package io.softverbs.provider.ordering;

import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.sim.Simulation;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Runs a litmus test, such as {@code A: W(b1,1); poll; r=a1 / B: b1=2}, with one thread on each node.
 *
 * <p>{@code a1} to {@code a3} are words of node A in consecutive lines, and {@code a1+} is the 72 bytes from {@code a1}
 * to the end of {@code a2}. {@code a1=1} is a store and {@code r=a1} a load. Requests name their destination first:
 * {@code W(b1,a1)}, {@code W(b1,1)} for ones from a buffer that never changes, {@code R(a1,b1)}, {@code FA(a1,b1)},
 * {@code CAS(a1,b1,0,2)} and {@code S(b)}. After the letter, {@code '} picks a second queue pair and {@code !} is a
 * fence. {@code poll} waits for the node's oldest request, and {@code recv} for a message.
 */
final class Litmus {
    private static final Pattern REQUEST = Pattern.compile("(W|R|FA|CAS|S)('?)(!?)\\((.*)\\)");
    private static final int LINE = 64;
    private static final int ONES = 8 * LINE;

    private final Simulation sim;
    private final String spec;
    private final Map<Character, Node> nodes = new HashMap<>();
    private final Map<String, QueuePair> queuePairs = new HashMap<>();
    private final Map<String, Long> registers = new HashMap<>();

    private Litmus(Simulation sim, String spec) {
        this.sim = sim;
        this.spec = spec;
    }

    /** Returns whether a run with this seed ends with each of the values of the outcome, such as {@code r=1 b1=0}. */
    static boolean shows(String program, String outcome, String spec, long seed) throws Exception {
        try (Simulation sim = new Simulation(seed)) {
            Litmus test = new Litmus(sim, spec);
            test.start(program);
            sim.run();
            for (String claim : outcome.split(" ", -1)) {
                String[] sides = claim.split("=", -1);
                if (test.valueOf(sides[0]) != Long.parseLong(sides[1])) {
                    return false;
                }
            }
            return true;
        }
    }

    private long valueOf(String name) {
        return name.length() == 1 ? registers.get(name) : memoryOf(name).getLong(offsetOf(name));
    }

    private interface Action {
        void run() throws InterruptedException;
    }

    private void start(String program) {
        Map<String, List<Action>> threads = new LinkedHashMap<>();
        for (String part : program.split(" / ", -1)) {
            char name = Character.toLowerCase(part.charAt(0));
            Deque<QueuePair> unpolled = new ArrayDeque<>();
            threads.put(
                    part.substring(0, 1),
                    Pattern.compile("; ")
                            .splitAsStream(part.substring(3))
                            .map(statement -> compile(name, statement, unpolled))
                            .toList());
        }
        threads.forEach((name, actions) -> sim.spawn(name, () -> {
            for (Action action : actions) {
                action.run();
            }
        }));
    }

    private Action compile(char own, String statement, Deque<QueuePair> unpolled) {
        Node node = node(own);
        Matcher request = REQUEST.matcher(statement);
        if (request.matches()) {
            String[] arguments = request.group(4).split(",", -1);
            char peer = arguments[request.group(1).matches("W|S") ? 0 : 1].charAt(0);
            QueuePair qp = queuePair(own, peer, request.group(2));
            SendRequest send = build(node, request.group(1), arguments);
            send.signaled().fenced(!request.group(3).isEmpty());
            unpolled.addLast(qp);
            return () -> qp.postSend(send);
        }
        if (statement.equals("poll")) {
            QueuePair qp = unpolled.removeFirst();
            return () -> Node.await(qp.config().sendCq());
        }
        if (statement.equals("recv")) {
            return () -> Node.await(node.receives);
        }
        String[] sides = statement.split("=", -1);
        if (sides[0].length() == 1) {
            return () -> registers.put(sides[0], node.memory.getLong(offsetOf(sides[1])));
        }
        return () -> node.memory.putLong(offsetOf(sides[0]), Long.parseLong(sides[1]));
    }

    private SendRequest build(Node node, String operation, String[] arguments) {
        if (operation.equals("S")) {
            return new SendRequest().send().sge(node.memory, ONES, Long.BYTES);
        }
        String remote = arguments[operation.equals("W") ? 0 : 1];
        String local = arguments[operation.equals("W") ? 1 : 0];
        var target = memoryOf(remote).remoteBuffer();
        int at = offsetOf(remote);
        SendRequest request = switch (operation) {
            case "W" -> new SendRequest().write(target, at);
            case "R" -> new SendRequest().read(target, at);
            case "FA" -> new SendRequest().fetchAndAdd(target, at, 1);
            default ->
                new SendRequest()
                        .compareAndSwap(target, at, Long.parseLong(arguments[2]), Long.parseLong(arguments[3]));
        };
        int length = remote.endsWith("+") ? LINE + Long.BYTES : Long.BYTES;
        return request.sge(node.memory, local.equals("1") ? ONES : offsetOf(local), length);
    }

    private static int offsetOf(String word) {
        return (word.charAt(1) - '1') * LINE;
    }

    private MemoryRegion memoryOf(String word) {
        return node(word.charAt(0)).memory;
    }

    private Node node(char name) {
        return nodes.computeIfAbsent(name, unused -> {
            Node node = new Node(sim.open(spec));
            node.memory.putLong(ONES, 1);
            node.memory.putLong(ONES + LINE, 1);
            return node;
        });
    }

    private QueuePair queuePair(char from, char to, String which) {
        return Objects.requireNonNull(queuePairs.computeIfAbsent(from + which + to, unused -> {
            Node.Pair pair = node(from).connect(node(to));
            pair.there().postReceive(new ReceiveRequest().sge(node(to).memory, 2 * ONES, Long.BYTES));
            return pair.here();
        }));
    }
}
