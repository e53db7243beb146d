package io.softverbs.examples.simulate;

import io.softverbs.api.Opcode;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Counts what runs have done, to show that they reached the rare paths. */
final class Coverage {
    private static final int LINE_WIDTH = 110;

    private record Group(String title, List<String> names) {
        Group(String title, String names) {
            this(title, List.of(names.split(" ", -1)));
        }
    }

    private static final List<Group> GROUPS = List.of(
            new Group("totals", "connections messages packets_sent fairness_checks"),
            new Group("runs by ordering", "STRONG WEAK RELAXED"),
            new Group("successes by type", "RC UC UD XRC_SEND DC_INITIATOR IWARP"),
            new Group(
                    "successes by opcode",
                    Stream.concat(Arrays.stream(Opcode.values()).map(Opcode::name), Stream.of("CALC"))
                            .toList()),
            new Group(
                    "failures", "LOC_PROT_ERR REM_ACCESS_ERR REM_INV_REQ_ERR REM_ABORT_ERR RETRY_EXC_ERR WR_FLUSH_ERR"),
            new Group(
                    "faults",
                    "drop_injected drop_bad_icrc drop_port_down late_duplicates STREAM_CUT STREAM_RESET STREAM_STALL STREAM_CORRUPT"),
            new Group(
                    "recovery",
                    "retransmits ack_timeouts loss_probes sequence_naks_received implied_naks rnr_waits duplicate_requests read_replays"
                            + " atomic_replays psn_wraps drop_stale drop_no_receive dc_connects dc_evictions dc_key_violations"
                            + " cm_resends cm_duplicates"));

    private final Map<String, long[]> counts = new HashMap<>();

    void count(String name) {
        add(name, 1);
    }

    void add(String name, long amount) {
        counts.computeIfAbsent(name, key -> new long[1])[0] += amount;
    }

    void addAll(Coverage other) {
        other.counts.forEach((name, count) -> add(name, count[0]));
    }

    void print(PrintWriter out) {
        List<String> missed = new ArrayList<>();
        for (Group group : GROUPS) {
            StringBuilder line = new StringBuilder(group.title).append(':');
            for (String name : group.names) {
                long count = counts.getOrDefault(name, new long[1])[0];
                if (line.length() + name.length() > LINE_WIDTH) {
                    out.println(line);
                    line = new StringBuilder(" ");
                }
                line.append(' ').append(name).append('=').append(count);
                if (count == 0) {
                    missed.add(name);
                }
            }
            out.println(line);
        }
        out.println("not reached: " + (missed.isEmpty() ? "none" : String.join(" ", missed)));
    }
}
