package io.softverbs.provider.link;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Gid;
import io.softverbs.provider.engine.Counters;
import io.softverbs.provider.engine.FabricThread;
import io.softverbs.provider.testing.Expect;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Runs in a loopback ring. It uses the link itself, since no verb can tell a run from its packets. */
class LoopRunsTest {
    private static final int HEADER = 12;
    private static final int PAYLOAD = 4096;
    private static final int MOST = 15;

    private record Run(int packets, ByteBuffer bytes) {}

    private final List<Run> received = new ArrayList<>();

    private final PacketReceiver receiver = new PacketReceiver() {
        @Override
        public void onPacket(ByteBuffer buffer, int offset, int length, Peer source, Gid destination) {
            onRun(buffer, offset, length, 1, source, destination);
        }

        @Override
        public void onRun(ByteBuffer buffer, int offset, int length, int packets, Peer source, Gid destination) {
            received.add(new Run(packets, ByteBuffer.allocate(length).put(0, buffer, offset, length)));
        }

        @Override
        public void onRoom() {}
    };

    @Test
    void aRunArrivesWholeAndIsShortenedOnlyAtTheEndOfTheRing() {
        FabricThread fabric = FabricThread.start("runs");
        // With its thread ended, only this test reads the ring.
        fabric.close();
        ByteBuffer memory = ByteBuffer.allocateDirect(LoopLink.BYTES);
        LoopLink link = new LoopLink(new LoopNetwork(), fabric, memory, new Counters());
        link.start(receiver);
        Random random = new Random(1);
        int whole = 0;
        int shortened = 0;

        for (int round = 0; round < 300; round++) {
            int packets = link.roomForRun(link.address(), HEADER, PAYLOAD, MOST);
            if (packets > 0) {
                pass(link, packets, Expect.pattern(round, HEADER + packets * PAYLOAD));
            }
            whole += packets == MOST ? 1 : 0;
            shortened += packets > 0 && packets < MOST ? 1 : 0;
            pass(link, 1, Expect.pattern(round, HEADER + random.nextInt(PAYLOAD)));
        }

        assertTrue(whole > shortened && shortened > 0, whole + " whole, " + shortened + " shortened");
    }

    private void pass(LoopLink link, int packets, byte[] bytes) {
        link.claim(link.address(), bytes.length).put(link.claimedIndex(), bytes);
        if (packets > 1) {
            link.commitRun(packets);
        } else {
            link.commit();
        }
        link.flush();

        assertEquals(packets, link.poll());
        assertEquals(List.of(new Run(packets, ByteBuffer.wrap(bytes))), received);
        received.clear();
    }
}
