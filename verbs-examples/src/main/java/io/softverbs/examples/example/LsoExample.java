package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.check;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.LsoOffer;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.examples.example.ExampleDevices.Node;
import java.nio.ByteBuffer;
import java.util.HexFormat;

/** Large send offload: one request becomes three TCP/IPv4 frames, which arrive as three plain messages. */
final class LsoExample implements Example {
    private static final int HEADER = 54;
    private static final int PAYLOAD = 4000;
    private static final int MSS = 1460;
    private static final int SEGMENTS = 3;
    private static final int SLOT = 2048;

    // Where fields lie in a frame.
    private static final int IP_LENGTH = 16;
    private static final int IP_ID = 18;
    private static final int SEQUENCE = 38;
    private static final int FLAGS = 47;
    private static final int CHECKSUM = 50;
    private static final int PSH = 0x08;
    private static final int ACK = 0x10;

    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        Node sender = devices.node(Capability.LSO);
        Node receiver = devices.node();
        QueuePair qp = sender.pd()
                .createQueuePair(QueuePairConfig.reliable(sender.cq()).maxLsoHeader(HEADER));
        QueuePair plain = receiver.reliable();
        LocalConnection.open(qp, plain);

        ByteBuffer frames = ByteBuffer.allocate(SEGMENTS * SLOT);
        MemoryRegion inbox = receiver.pd().register(frames, Access.LOCAL_WRITE);
        for (int i = 0; i < SEGMENTS; i++) {
            plain.postReceive(new ReceiveRequest().id(i).sge(inbox, (long) i * SLOT, SLOT));
        }
        for (LsoOffer offer : qp.lsoOffers()) {
            devices.say(
                    "offered: %s, header up to %d, payload up to %d",
                    offer.ruleSet(), offer.maxHeader(), offer.maxPayload());
        }

        MemoryRegion payload = sender.register(PAYLOAD);
        qp.selectLso(LsoRuleSet.TCP_IPV4);
        qp.postSend(new SendRequest()
                .largeSend(header(), MSS)
                .sge(payload, 0, PAYLOAD)
                .signaled());
        CompletionOpcode done = sender.awaitSuccess().opcode();
        devices.say("one request of %d bytes with mss %d gave one %s completion", PAYLOAD, MSS, done);
        check(done == CompletionOpcode.LARGE_SEND, "the sender's completion is that of the large send");

        for (int i = 0; i < SEGMENTS; i++) {
            show(devices, i, frames.slice(i * SLOT, (int)
                    receiver.awaitSuccess().byteLength()));
        }
    }

    /** Returns Ethernet, IPv4 and TCP headers. The device fills in the lengths and the checksums. */
    private static ByteBuffer header() {
        return ByteBuffer.allocate(HEADER)
                .put(HexFormat.of().parseHex("020000000002" + "020000000001" + "0800"))
                .put(HexFormat.of().parseHex("45000000" + "00004000" + "40060000" + "c0000201" + "c0000202"))
                .put(HexFormat.of().parseHex("c0001f90" + "00000000" + "00000001" + "5000ffff" + "00000000"))
                .putChar(IP_ID, (char) 100)
                .putInt(SEQUENCE, 1000)
                .put(FLAGS, (byte) (ACK | PSH))
                .flip();
    }

    private static void show(ExampleDevices devices, int index, ByteBuffer frame) {
        int length = frame.getChar(IP_LENGTH);
        int id = frame.getChar(IP_ID);
        int sequence = frame.getInt(SEQUENCE);
        boolean pushed = (frame.get(FLAGS) & PSH) != 0;
        devices.say(
                "receive %d: %4d bytes, IP length %4d, ID %d, sequence %d, TCP checksum 0x%04x%s",
                index, frame.limit(), length, id, sequence, (int) frame.getChar(CHECKSUM), pushed ? ", PSH" : "");
        check(frame.limit() == HEADER + Math.min(MSS, PAYLOAD - index * MSS), "each frame has its part of the payload");
        check(
                length == frame.limit() - 14 && id == 100 + index && sequence == 1000 + index * MSS,
                "the header follows the segment");
        check(pushed == (index == SEGMENTS - 1), "only the last frame has PSH");
    }
}
