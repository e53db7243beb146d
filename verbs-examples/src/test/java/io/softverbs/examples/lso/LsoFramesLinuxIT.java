package io.softverbs.examples.lso;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.WorkCompletion;
import io.softverbs.examples.testing.AgainstLinux;
import io.softverbs.examples.testing.LinuxPeer;
import io.softverbs.examples.testing.Run;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Wireshark checks the frames of the TCP and UDP rule sets. */
@AgainstLinux
class LsoFramesLinuxIT {
    private static final String ETHERNET = "020000000002" + "020000000001";
    private static final String VLAN = "81000005";
    private static final String IPV4_ADDRESSES = "c0000201" + "c0000202";
    private static final String IPV6_ADDRESSES =
            "20010db8000000000000000000000001" + "20010db8000000000000000000000002";
    // The sequence number is about to wrap. The flags are CWR, ACK, PSH and FIN, and a timestamp option follows.
    private static final String TCP =
            "c000c001" + "fffffc00" + "00000001" + "8099ffff" + "dead0000" + "0101080a0000000100000002";
    private static final String UDP = "c000c001" + "deadbeef";
    private static final int PAYLOAD = 3500;
    private static final int MSS = 1001;
    private static final int SLOT = 2048;

    static Stream<Arguments> ruleSets() {
        return Stream.of(
                        LsoRuleSet.TCP_IPV4,
                        LsoRuleSet.TCP_IPV4_FIXED_ID,
                        LsoRuleSet.TCP_IPV6,
                        LsoRuleSet.UDP_IPV4,
                        LsoRuleSet.UDP_IPV6)
                .flatMap(ruleSet -> Stream.of(Arguments.of(ruleSet, false), Arguments.of(ruleSet, true)));
    }

    @BeforeAll
    static void installTshark() {
        LinuxPeer.install();
    }

    @ParameterizedTest
    @MethodSource("ruleSets")
    void tsharkAcceptsEveryFrame(LsoRuleSet ruleSet, boolean withOptions, @TempDir Path directory) throws Exception {
        boolean tcp = ruleSet.name().startsWith("tcp");
        boolean ipv4 = ruleSet.name().contains("ipv4");
        List<byte[]> frames = segment(ruleSet, header(tcp, ipv4, withOptions));
        // A copy of the first with one bit flipped shows that tshark does check.
        frames.add(frames.get(0).clone());
        frames.get(4)[frames.get(4).length - 1] ^= 1;

        List<String> expected = new ArrayList<>();
        for (int frame = 0; frame < frames.size(); frame++) {
            int i = frame % 4;
            int length = Math.min(MSS, PAYLOAD - i * MSS);
            int id = ruleSet.equals(LsoRuleSet.TCP_IPV4_FIXED_ID) ? 0xFFFE : 0xFFFE + i & 0xFFFF;
            String status = frame < 4 ? "1" : "0";
            expected.add((ipv4 ? String.format("1,0x%04x,", id) : ",,")
                    + (tcp
                            ? String.format(
                                    "%s,%d,%d,0x00%s,,,",
                                    status,
                                    length,
                                    Integer.toUnsignedLong(0xFFFFFC00 + i * MSS),
                                    i == 0 ? "90" : i == 3 ? "19" : "10")
                            : String.format(",,,,%s,%d,", status, 8 + length)));
        }
        assertEquals(expected, dissect(Files.write(directory.resolve("frames.pcap"), pcap(frames))));
    }

    private static ByteBuffer header(boolean tcp, boolean ipv4, boolean withOptions) {
        String protocol = tcp ? "06" : "11";
        String ip = ipv4
                ? "0800" + (withOptions ? "46" : "45") + "00dead" + "fffe4000" + "40" + protocol + "beef"
                        + IPV4_ADDRESSES + (withOptions ? "94040000" : "")
                : "86dd" + "60000000" + "dead" + (withOptions ? "3c" : protocol) + "40" + IPV6_ADDRESSES
                        + (withOptions ? protocol + "00010400000000" : "");
        return ByteBuffer.wrap(HexFormat.of().parseHex(ETHERNET + (withOptions ? VLAN : "") + ip + (tcp ? TCP : UDP)));
    }

    private static List<byte[]> segment(LsoRuleSet ruleSet, ByteBuffer header) throws InterruptedException {
        try (Device device = Verbs.open("loop")) {
            ProtectionDomain pd = device.allocateProtectionDomain();
            CompletionQueue cq = device.createCompletionQueue(8);
            QueuePair qp = pd.createQueuePair(QueuePairConfig.reliable(cq).maxLsoHeader(header.limit()));
            qp.connect(qp.endpoint());
            MemoryRegion inbox = pd.register(ByteBuffer.allocate(4 * SLOT), Access.LOCAL_WRITE);
            for (long at = 0; at < inbox.length(); at += SLOT) {
                qp.postReceive(new ReceiveRequest().id(at).sge(inbox, at, SLOT));
            }
            byte[] payload = new byte[PAYLOAD];
            new Random(1).nextBytes(payload);
            qp.selectLso(ruleSet);
            qp.postSend(
                    new SendRequest().largeSend(header, MSS).sge(pd.register(ByteBuffer.wrap(payload)), 0, PAYLOAD));

            List<byte[]> frames = new ArrayList<>();
            for (WorkCompletion[] one = WorkCompletion.array(1); frames.size() < 4; ) {
                assertEquals(1, cq.poll(one, Duration.ofSeconds(20)));
                assertTrue(one[0].isSuccess(), one[0]::toString);
                frames.add(new byte[(int) one[0].byteLength()]);
                inbox.get(one[0].id(), frames.get(frames.size() - 1));
            }
            return frames;
        }
    }

    private static byte[] pcap(List<byte[]> frames) {
        ByteBuffer file = ByteBuffer.allocate(frames.size() * SLOT)
                .putInt(0xA1B2C3D4)
                .putInt(0x00020004)
                .putLong(0)
                .putInt(0xFFFF)
                .putInt(1);
        frames.forEach(frame ->
                file.putLong(0).putInt(frame.length).putInt(frame.length).put(frame));
        return Arrays.copyOf(file.array(), file.position());
    }

    /** Returns the fields of each frame. A checksum's status is 1 if it is good; the last field is empty unless malformed. */
    private static List<String> dissect(Path file) {
        List<String> command =
                new ArrayList<>(List.of("tshark", "-n", "-r", file.toString(), "-T", "fields", "-E", "separator=,"));
        for (String protocol : List.of("ip", "tcp", "udp")) {
            command.addAll(List.of("-o", protocol + ".check_checksum:TRUE"));
        }
        for (String field : List.of(
                "ip.checksum.status",
                "ip.id",
                "tcp.checksum.status",
                "tcp.len",
                "tcp.seq_raw",
                "tcp.flags",
                "udp.checksum.status",
                "udp.length",
                "_ws.malformed")) {
            command.addAll(List.of("-e", field));
        }
        try (Run tshark = Run.process(command)) {
            return tshark.expectSuccess().lines().toList();
        }
    }
}
