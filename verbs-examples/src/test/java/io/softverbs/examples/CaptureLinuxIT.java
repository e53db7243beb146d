package io.softverbs.examples;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.examples.testing.AgainstLinux;
import io.softverbs.examples.testing.LinuxPeer;
import io.softverbs.examples.testing.Run;
import io.softverbs.provider.sim.Simulation;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Wireshark is the judge of the captures. It needs no guest. */
@AgainstLinux
class CaptureLinuxIT {
    private static final String FAULTY = "_ws.malformed || _ws.expert.severity == error || tcp.analysis.flags";

    @TempDir
    Path directory;

    @BeforeAll
    static void installTshark() {
        LinuxPeer.install();
    }

    @ParameterizedTest
    @ValueSource(strings = {"loop", "roce:127.0.0.1:0", "roce:[::1]:0", "iwarp:127.0.0.1"})
    void tsharkFindsNoMalformedPacket(String device) {
        boolean iwarp = device.startsWith("iwarp");
        String protocol = iwarp ? "iwarp_mpa" : "infiniband";
        for (String program : List.of("rc-pingpong -n 10 -s 70001", "rping -C 10 -S 9001")) {
            Path file = directory.resolve("capture.pcap");
            Run.output(program + " --pair -d " + device + "?pcap=" + file + (iwarp ? "&crc=true" : ""));
            assertEquals(List.of(), packets(file, FAULTY), program);
            assertEquals(List.of(), packets(file, "(udp || tcp.len > 0) && !" + protocol), program);
            assertTrue(
                    packets(file, iwarp ? "iwarp_rdma.opcode == 3" : "infiniband.bth.opcode in {2, 4}")
                                    .size()
                            >= 20,
                    program);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce", "iwarp"})
    void soItIsWithASimulatedDevice(String kind) throws InterruptedException {
        Path file = directory.resolve("simulated.pcap");
        try (Simulation simulation = new Simulation(1)) {
            EventChannel passive = EventChannel.create(simulation.open(kind));
            ConnectionId listener = passive.createId();
            listener.listen(1);
            EventChannel active = EventChannel.create(simulation.open(kind + "?pcap=" + file));
            ConnectionId id = active.createId();
            id.resolveAddress(listener.localAddress());
            active.awaitEvent();
            id.resolveRoute();
            active.awaitEvent();
            id.createQueuePair(
                    id.device().allocateProtectionDomain(),
                    QueuePairConfig.reliable(id.device().createCompletionQueue(4)));
            id.connect();
            passive.awaitEvent().id().reject();
            assertEquals(ConnectionEvent.Type.REJECTED, active.awaitEvent().type());
        }
        assertEquals(List.of(), packets(file, FAULTY));
        assertEquals(
                2,
                packets(file, "infiniband.mad || iwarp_mpa.req || iwarp_mpa.rep")
                        .size());
    }

    private static List<String> packets(Path file, String filter) {
        List<String> command = new ArrayList<>(List.of("tshark", "-n", "-r", file.toString(), "-Y", filter));
        for (String protocol : List.of("ip", "udp", "tcp")) {
            command.addAll(List.of("-o", protocol + ".check_checksum:TRUE"));
        }
        return Run.process(command).expectSuccess().lines().toList();
    }
}
