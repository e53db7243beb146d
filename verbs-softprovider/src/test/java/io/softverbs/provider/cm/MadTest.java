package io.softverbs.provider.cm;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.link.Pcap;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The CM messages that Linux sent in the captures. */
class MadTest {
    private static final int BTH_AND_DETH = 20;

    static List<Mad> captured(String name) {
        return Pcap.roce(name).stream()
                .map(packet -> ByteBuffer.wrap(packet.payload()))
                .filter(packet -> (packet.getInt(4) & 0xFFFFFF) == 1)
                .map(packet -> Mad.decode(packet, BTH_AND_DETH, packet.limit() - BTH_AND_DETH - Icrc.BYTES))
                .toList();
    }

    /** Builds a message anew from its values alone, so that a byte which no field covers shows. */
    private static Mad encode(Mad decoded) {
        Mad.Kind kind = decoded.kind;
        Mad encoded = new Mad(kind, decoded.transaction()).privateData(decoded.privateData());
        for (MadField field : MadField.values()) {
            boolean hasRemoteId = !kind.isRequest() && kind != Mad.Kind.SIDR_REP;
            if (field.name().startsWith(kind + "_")
                    || field == MadField.LOCAL_ID
                    || (field == MadField.REMOTE_ID && hasRemoteId)) {
                encoded.set(field, decoded.getLong(field));
            }
        }
        // The flow control bits and the flow label, which Linux sets and this manager neither reads nor sends.
        if (kind == Mad.Kind.REQ) {
            copyBits(decoded, encoded, 40, 0x00000001);
            copyBits(decoded, encoded, 88, 0xFFFFF000);
        } else if (kind == Mad.Kind.REP) {
            copyBits(decoded, encoded, 24, 0x00000100);
        }
        return kind.isRequest() ? encoded.ipHeader(decoded.ipHeader()) : encoded;
    }

    private static void copyBits(Mad from, Mad to, int offset, int mask) {
        int at = 24 + offset;
        to.bytes().putInt(at, to.bytes().getInt(at) | (from.bytes().getInt(at) & mask));
    }

    @Test
    void everyMessageEncodesBackToItsBytes() {
        Set<Mad.Kind> seen = EnumSet.noneOf(Mad.Kind.class);
        for (String capture : Pcap.roceCaptures()) {
            for (Mad mad : captured(capture)) {
                assertArrayEquals(mad.bytes().array(), encode(mad).bytes().array(), capture + " " + mad.kind);
                seen.add(mad.kind);
            }
        }
        assertEquals(EnumSet.complementOf(EnumSet.of(Mad.Kind.MRA)), seen);
    }

    @Test
    void theFieldsHaveTheValuesThatRpingAsksFor() {
        List<Mad> messages = captured("roce-rping");
        Mad request = messages.get(0);
        assertEquals(IbCmProtocol.serviceId(PortSpace.TCP, 7174), request.getLong(MadField.REQ_SERVICE_ID));
        Map<MadField, Integer> expected = Map.of(
                MadField.REQ_QUEUE_PAIR, 0x15,
                MadField.REQ_PSN, 0xdb6bfb,
                MadField.REQ_RESPONDER_RESOURCES, 1,
                MadField.REQ_INITIATOR_DEPTH, 1,
                MadField.REQ_REMOTE_TIMEOUT, 20,
                MadField.REQ_RETRY_COUNT, 7,
                MadField.REQ_RNR_RETRY, 7,
                MadField.REQ_MTU, Mtu.MTU_4096.value(),
                MadField.REQ_HOP_LIMIT, 64,
                MadField.REQ_ACK_TIMEOUT, 17);
        expected.forEach((field, value) -> assertEquals(value, request.get(field), field.name()));
        assertEquals(new Mad.IpHeader(Gid.parse("10.77.0.3"), 0xa069, Gid.parse("10.77.0.2")), request.ipHeader());

        Mad reply = messages.get(1);
        assertEquals(request.get(MadField.LOCAL_ID), reply.get(MadField.REMOTE_ID));
        assertEquals(0x5a0685, reply.get(MadField.REP_PSN));
        assertEquals(7, reply.get(MadField.REP_RNR_RETRY));
        assertEquals(8, captured("roce-cm-reject").get(1).get(MadField.REJ_REASON));
        assertEquals(0x01234567, captured("roce-udaddy").get(1).get(MadField.SIDR_REP_QUEUE_KEY));
    }

    @Test
    void ipv6AddressesSurvive() {
        Mad.IpHeader ends = new Mad.IpHeader(Gid.parse("fd77::1"), 65_535, Gid.parse("fd77::2"));
        assertEquals(ends, new Mad(Mad.Kind.SIDR_REQ, 0).ipHeader(ends).ipHeader());
    }
}
