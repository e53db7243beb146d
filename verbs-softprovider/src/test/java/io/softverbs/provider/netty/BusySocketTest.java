package io.softverbs.provider.netty;

import io.softverbs.api.QueuePairType;
import io.softverbs.provider.roce.Aeth;
import io.softverbs.provider.roce.Packet;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.Rig;
import java.io.IOException;
import java.time.Duration;

/** A socket that is read often leaves the selector, and must be back in it when the application stops polling. */
class BusySocketTest {
    private static final int POLLED_WRITES = 600;

    @OnEachSocket
    void aWriteArrivesAfterThePollingHasStopped(SocketKind kind) throws IOException, InterruptedException {
        try (Rig rig = kind.rig();
                RawUdpPeer peer = new RawUdpPeer(kind.gid(), rig.first())) {
            End end = peer.connect(rig.end(rig.first(), QueuePairType.RC));
            int psn = RawUdpPeer.FIRST_PSN;
            for (int round = 0; round < 3; round++) {
                for (int i = 0; i < POLLED_WRITES; i++, psn++) {
                    write(peer, end, psn);
                    Expect.assertEmpty(end.receives);
                    Expect.assertEmpty(end.receives);
                    peer.expectAcknowledgement(Aeth.ACK, psn);
                }
                // A wait that blocks sends the background thread to sleep in the selector.
                end.device.awaitEvent(Duration.ofMillis(5));

                write(peer, end, psn);

                peer.expectAcknowledgement(Aeth.ACK, psn++);
            }
        }
    }

    private static void write(RawUdpPeer peer, End end, int psn) throws IOException {
        Packet packet = RawUdpPeer.write(end, 0, Long.BYTES);
        packet.psn = psn;
        peer.send(packet, new byte[Long.BYTES]);
    }
}
