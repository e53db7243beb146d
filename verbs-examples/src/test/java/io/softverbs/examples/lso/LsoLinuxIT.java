package io.softverbs.examples.lso;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.examples.testing.AgainstLinux;
import io.softverbs.examples.testing.LinuxPeer;
import io.softverbs.examples.testing.Run;
import io.softverbs.provider.SoftDevice;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Linux knows nothing of LSO, and gets a large send's segments as plain messages. */
@AgainstLinux
class LsoLinuxIT {
    private static final byte[] HEADER = {'h', 'd', 'r', 0};
    private static final int MSS = 2500;
    private static final int SEGMENTS = 4;

    private static byte[] payload() {
        byte[] payload = new byte[SEGMENTS * MSS - 7];
        new Random(3).nextBytes(payload);
        return payload;
    }

    @Test
    void rxeReceivesEachSegmentInAReceiveOfItsOwn() throws IOException {
        assertReceivedBy(LinuxPeer.rxe());
    }

    @Test
    void siwDoesToo() throws IOException {
        assertReceivedBy(LinuxPeer.siw());
    }

    private static void assertReceivedBy(LinuxPeer linux) throws IOException {
        int port = LinuxPeer.freshPort();
        try (Run receiver =
                linux.guest(linux.compile("print_messages") + " " + linux.address() + " " + port + " " + SEGMENTS)) {
            linux.awaitCmListener(port);
            try (Run sender = linux.java(Sender.class, linux.spec() + " " + linux.address() + " " + port)) {
                sender.expectSuccess();
            }
            byte[] payload = payload();
            List<String> expected = IntStream.range(0, SEGMENTS)
                    .mapToObj(i -> "6864720" + i
                            + HexFormat.of().formatHex(payload, i * MSS, Math.min(payload.length, (i + 1) * MSS)))
                    .toList();
            assertEquals(expected, receiver.expectSuccess().lines().toList());
        }
    }

    /** Posts one large send whose headers end in the segment's index. */
    public static final class Sender {
        private Sender() {}

        public static void main(String[] args) throws Exception {
            try (Device device = Verbs.open(args[0]);
                    Connection connection = Connection.create(device)) {
                ProtectionDomain pd = device.allocateProtectionDomain();
                CompletionQueue cq = device.createCompletionQueue(4);
                QueuePair qp = connection.createQueuePair(
                        pd, QueuePairConfig.reliable(cq).maxLsoHeader(HEADER.length));
                connection.connect(ServiceAddress.of(InetAddress.getByName(args[1]), Integer.parseInt(args[2])));

                LsoRuleSet numbered = new LsoRuleSet("numbered", 1);
                SoftDevice.of(device)
                        .registerLsoRuleSet(numbered, (header, segment) -> header.put(3, (byte) segment.index()));
                qp.selectLso(numbered);
                MemoryRegion data = pd.register(ByteBuffer.wrap(payload()));
                qp.postSend(new SendRequest()
                        .largeSend(ByteBuffer.wrap(HEADER), MSS)
                        .sge(data, 0, data.length())
                        .signaled());
                WorkCompletion[] one = WorkCompletion.array(1);
                assertEquals(1, cq.poll(one, Duration.ofMinutes(1)));
                assertEquals(CompletionOpcode.LARGE_SEND, one[0].opcode(), one[0]::toString);
                connection.awaitDisconnect(Duration.ofMinutes(1));
            }
        }
    }
}
