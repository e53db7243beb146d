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
        for (Field field : Field.values()) {
            boolean hasRemoteId = !kind.isRequest() && kind != Mad.Kind.SIDR_REP;
            if (field.name().startsWith(kind + "_")
                    || field == Field.LOCAL_ID
                    || (field == Field.REMOTE_ID && hasRemoteId)) {
                encoded.set(field, decoded.getLong(field));
            }
        }
        return kind.isRequest() ? encoded.addressing(decoded.addressing()) : encoded;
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
        assertEquals(IbCmProtocol.serviceId(PortSpace.TCP, 7174), request.getLong(Field.REQ_SERVICE_ID));
        Map<Field, Integer> expected = Map.of(
                Field.REQ_QUEUE_PAIR, 0x15,
                Field.REQ_PSN, 0xdb6bfb,
                Field.REQ_RESPONDER_RESOURCES, 1,
                Field.REQ_INITIATOR_DEPTH, 1,
                Field.REQ_REMOTE_TIMEOUT, 20,
                Field.REQ_RETRY_COUNT, 7,
                Field.REQ_RNR_RETRY, 7,
                Field.REQ_MTU, Mtu.MTU_4096.value(),
                Field.REQ_HOP_LIMIT, 64,
                Field.REQ_ACK_TIMEOUT, 17);
        expected.forEach((field, value) -> assertEquals(value, request.get(field), field.name()));
        assertEquals(new Mad.Addressing(Gid.parse("10.77.0.3"), 0xa069, Gid.parse("10.77.0.2")), request.addressing());

        Mad reply = messages.get(1);
        assertEquals(request.get(Field.LOCAL_ID), reply.get(Field.REMOTE_ID));
        assertEquals(0x5a0685, reply.get(Field.REP_PSN));
        assertEquals(7, reply.get(Field.REP_RNR_RETRY));
        assertEquals(8, captured("roce-cm-reject").get(1).get(Field.REJ_REASON));
        assertEquals(0x01234567, captured("roce-udaddy").get(1).get(Field.SIDR_REP_QUEUE_KEY));
    }

    @Test
    void ipv6AddressesSurvive() {
        Mad.Addressing ends = new Mad.Addressing(Gid.parse("fd77::1"), 65_535, Gid.parse("fd77::2"));
        assertEquals(ends, new Mad(Mad.Kind.SIDR_REQ, 0).addressing(ends).addressing());
    }
}
