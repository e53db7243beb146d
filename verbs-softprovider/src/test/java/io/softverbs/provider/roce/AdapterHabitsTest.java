package io.softverbs.provider.roce;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.AddressHandle;
import io.softverbs.api.AddressVector;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.stream.IntStream;

/** What adapters do on the wire and Linux's rxe does not. */
class AdapterHabitsTest {

    /** Sends a CNP as an adapter does: opcode 0x81, the BECN bit, and 16 reserved bytes. */
    private static void notifyOfCongestion(Rig rig, Device from, End end) {
        ByteBuffer packet = ByteBuffer.allocate(28).putInt(0x8100FFFF).putInt(0x40000000 | end.qp.number());
        rig.simulation().forge(from, end.device, packet.array());
        rig.settle();
    }

    /** Returns how many packets of a long write leave before the first acknowledgement can have come. */
    private static long firstFlight(Pair pair) {
        long before = pair.a().counter("packets_sent");
        for (int id = 0; id < 4; id++) {
            pair.a().post(pair.a().write(id, pair.b().memory, End.MEMORY_BYTES));
        }
        long flight = pair.a().counter("packets_sent") - before;
        IntStream.range(0, 4).forEach(pair.a()::sent);
        return flight;
    }

    @OnSimulation
    void aCongestionNotificationIsCountedAndHalvesTheFlight(Rig rig) {
        Pair pair = rig.pair();
        long usual = firstFlight(pair);

        notifyOfCongestion(rig, rig.second(), pair.a());

        assertEquals(usual / 2, firstFlight(pair));
        assertEquals(1, pair.a().counter("cnps_received"));
        assertEquals(0, rig.first().counters().get("drop_malformed"));
        rig.simulation().advance(Duration.ofMillis(1));
        IntStream.range(0, 10).forEach(round -> firstFlight(pair));
        assertEquals(usual, firstFlight(pair));
    }

    @OnSimulation
    void aCongestionNotificationFromAStrangerSlowsNothing(Rig rig) {
        Pair pair = rig.pair();
        long usual = firstFlight(pair);

        notifyOfCongestion(rig, rig.open(), pair.a());

        assertEquals(usual, firstFlight(pair));
    }

    private static Pair postReads(Rig rig, int responderDepth, int reads) {
        Pair pair = rig.pair(
                new QueuePairAttributes().initiatorDepth(reads),
                new QueuePairAttributes().responderResources(responderDepth));
        pair.a()
                .post(IntStream.range(0, reads)
                        .mapToObj(id -> pair.a().read(id, pair.b().memory, 8))
                        .toArray(SendRequest[]::new));
        return pair;
    }

    @OnSimulation
    void aResponderServesItsDepthRoundedUpToAPowerOfTwo(Rig rig) {
        IntStream.range(0, 8).forEach(postReads(rig, 5, 8).a()::sent);
        IntStream.range(0, 4).forEach(postReads(rig, 3, 4).a()::sent);

        End tooMany = postReads(rig, 5, 9).a();
        IntStream.range(0, 8).forEach(tooMany::sent);
        tooMany.sendFailed(8, CompletionStatus.REM_INV_REQ_ERR);
    }

    @OnEachTransport({TransportKind.LOOP, TransportKind.SIMULATED})
    void aReceivedGrhHasTheSendersClassAndHopLimit(Rig rig) {
        Pair pair = rig.pair(QueuePairType.UD);
        AddressHandle way =
                pair.a().pd.createAddressHandle(new AddressVector(rig.second().gid(), 0, 9, 0x68));
        pair.b().receive(1);

        pair.a().post(pair.a().send(1, 8).to(way, pair.b().qp.number(), End.QUEUE_KEY));

        pair.b().received(1);
        ByteBuffer ipv4 = ByteBuffer.wrap(Expect.bytesOf(pair.b().memory, 20, 20));
        assertEquals(0x68, ipv4.get(1));
        assertEquals(9, ipv4.get(8));
        int sum = IntStream.range(0, 10).map(word -> ipv4.getChar(2 * word)).sum();
        assertTrue(sum % 0xFFFF == 0, "the header's checksum is wrong");
    }
}
