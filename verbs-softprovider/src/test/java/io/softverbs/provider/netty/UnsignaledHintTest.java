package io.softverbs.provider.netty;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.roce.Aeth;
import io.softverbs.provider.roce.BthOpcode;
import io.softverbs.provider.roce.Packet;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.Rig;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.AfterEach;

/** The reserved bit by which a request on a loopback address says that its acknowledgement may follow the reply. */
class UnsignaledHintTest {
    private static final int FLAGS = 4;
    private static final int HINT = 0x04;

    private Rig rig;
    private RawUdpPeer peer;
    private End end;

    /** It is acknowledged a round late, so that each further reply is posted to a busy queue and waits for a poll. */
    private byte[] lastReply;

    private int psn = RawUdpPeer.FIRST_PSN;

    private void connect(SocketKind kind, String options) throws IOException {
        rig = kind.rig(options);
        peer = new RawUdpPeer(kind.gid(), rig.first());
        // With no timeout, nothing is sent again while the test holds an acknowledgement back.
        end = peer.connect(rig.end(rig.first(), QueuePairType.RC), new QueuePairAttributes().timeout(0));
    }

    @AfterEach
    void close() {
        peer.close();
        rig.close();
    }

    private void send(Packet packet, int flags) throws IOException {
        byte[] datagram = peer.seal(RawUdpPeer.encode(packet, new byte[0]), 0);
        datagram[FLAGS] = (byte) flags;
        peer.send(datagram);
    }

    private void acknowledge(byte[] request, int flags) throws IOException {
        Packet packet = new Packet();
        assertTrue(packet.decode(ByteBuffer.wrap(request), 0, request.length - Icrc.BYTES));
        packet.start(BthOpcode.ACKNOWLEDGE, end.qp.number(), packet.psn).syndrome = Aeth.ACK;
        send(packet, flags);
    }

    private void askForHints(boolean wanted) throws IOException {
        end.post(end.send(1, 8));
        acknowledge(peer.receive(), wanted ? HINT : 0);
        end.sent(1);
    }

    private int flagsOf(SendRequest request) throws IOException {
        end.post(request);
        byte[] datagram = peer.receive();
        assertTrue(peer.hasIcrc(datagram, 0));
        return datagram[FLAGS];
    }

    @OnEachSocket
    void onlyAPeerThatAsksGetsItAndOnlyWithAnUnsignaledRequest(SocketKind kind) throws IOException {
        connect(kind, "");
        assertEquals(0, flagsOf(end.send(2, 8).signaled(false)));

        askForHints(true);
        assertEquals(HINT, flagsOf(end.send(2, 8).signaled(false)));

        askForHints(false);
        assertEquals(0, flagsOf(end.send(2, 8).signaled(false)));

        askForHints(true);
        assertEquals(0, flagsOf(end.send(2, 8)));
    }

    @OnEachSocket
    void aCheckedDeviceNeverGivesIt(SocketKind kind) throws IOException {
        connect(kind, "&check=true");
        askForHints(true);

        assertEquals(0, flagsOf(end.send(2, 8).signaled(false)));
    }

    /** Sends requests with these flags and has the device reply to them all. Returns whether the reply came before the ACK
     * of the last one without the hint, or before any ACK if all have it. */
    private boolean replyOvertakes(int... flags) throws IOException {
        WorkCompletion[] one = WorkCompletion.array(1);
        int awaited = psn;
        for (int each : flags) {
            awaited = each == HINT ? awaited : psn;
            end.receive(0);
            Packet request = new Packet().start(BthOpcode.SEND + BthOpcode.ONLY, end.qp.number(), psn++);
            request.ackRequest = true;
            send(request, each);
        }
        long start = System.nanoTime();
        for (int left = flags.length; left > 0; left -= end.receives.poll(one)) {
            assertTrue(System.nanoTime() - start < Expect.PATIENCE.toNanos(), "no request came");
        }
        end.post(end.send(1, 8));
        end.receives.poll(one);

        byte[] reply = null;
        boolean overtakes = false;
        Packet packet = new Packet();
        for (int acknowledged = psn - flags.length - 1; reply == null || acknowledged != psn - 1; ) {
            byte[] datagram = peer.receive();
            assertTrue(packet.decode(ByteBuffer.wrap(datagram), 0, datagram.length - Icrc.BYTES));
            if (packet.opcode == BthOpcode.ACKNOWLEDGE) {
                assertEquals(HINT, datagram[FLAGS] & HINT);
                acknowledged = packet.psn;
            } else {
                reply = datagram;
                overtakes = acknowledged < awaited;
            }
        }
        if (lastReply != null) {
            acknowledge(lastReply, 0);
            end.sent(1);
        }
        lastReply = reply;
        return overtakes;
    }

    @OnEachSocket
    void theReplyGoesFirstOnlyIfEveryUnacknowledgedRequestHasIt(SocketKind kind) throws IOException {
        connect(kind, "");
        // The background thread may acknowledge before the reply is posted, so this takes several tries.
        long start = System.nanoTime();
        for (int overtaken = 0; overtaken < 20; overtaken += replyOvertakes(HINT, HINT) ? 1 : 0) {
            assertTrue(System.nanoTime() - start < Expect.PATIENCE.toNanos(), "no reply goes first");
            assertFalse(replyOvertakes(0));
            assertFalse(replyOvertakes(0, HINT));
            assertFalse(replyOvertakes(HINT, 0));
        }
    }
}
