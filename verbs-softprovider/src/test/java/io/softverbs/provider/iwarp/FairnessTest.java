package io.softverbs.provider.iwarp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** No connection, direction or dead peer holds another up. What is compared is the order of events, never real time. */
class FairnessTest {
    private static final int BULK_MESSAGES = 64;
    private static final int BULK_BYTES = 4 << 20;

    private static End endOn(Rig rig, Device device, CompletionQueue cq) {
        return rig.end(device, QueuePairType.RC, config -> config.sendCq(cq).receiveCq(cq));
    }

    private static SendRequest[] writes(int count, MemoryRegion source, long address, int key) {
        return IntStream.range(0, count)
                .mapToObj(id -> new SendRequest()
                        .id(id)
                        .write(address, key)
                        .sge(source, 0, source.length())
                        .signaled())
                .toArray(SendRequest[]::new);
    }

    /** Returns how many completions a queue holds before that of a request. */
    private static int completionsBefore(CompletionQueue cq, long id) {
        for (int count = 0; ; count++) {
            WorkCompletion completion = Expect.nextCompletion(cq);
            assertTrue(completion.isSuccess(), completion::toString);
            if (completion.id() == id) {
                return count;
            }
        }
    }

    @OnEachTransport(TransportKind.IWARP)
    void aSmallReadPassesBesideEndlessBulkOnAnotherConnection(Rig rig) {
        CompletionQueue cq = rig.first().createCompletionQueue(256);
        Pair bulk = rig.connect(endOn(rig, rig.first(), cq), rig.end(rig.second(), QueuePairType.RC));
        Pair small = rig.connect(endOn(rig, rig.first(), cq), rig.end(rig.second(), QueuePairType.RC));
        MemoryRegion target = bulk.b().register(BULK_BYTES);
        SendRequest[] writes =
                writes(BULK_MESSAGES, bulk.a().register(BULK_BYTES), target.address(), target.remoteKey());

        bulk.a().post(writes);
        small.a().post(small.a().read(-1, small.b().memory, 8));

        for (int count = 0; Expect.nextCompletion(cq).id() != -1; count++) {
            assertTrue(count < 4 * BULK_MESSAGES, "the read is starved");
            // The last of a chain links to no other.
            bulk.a().post(writes[BULK_MESSAGES - 1]);
        }
    }

    @Test
    void connectionsWithRoomToSendTakeTurns() {
        try (ScriptedFixture fixture = new ScriptedFixture("")) {
            CompletionQueue cq = fixture.device.createCompletionQueue(256);
            End bulk = fixture.end(config -> config.sendCq(cq));
            End small = fixture.end(config -> config.sendCq(cq));
            fixture.accept(bulk, ListenerFixture.PLAIN_REQUEST);
            fixture.accept(small, ListenerFixture.PLAIN_REQUEST);

            bulk.post(writes(16, bulk.register(1 << 20), 0x1000, 7));
            small.post(small.send(-1, 8));

            int before = completionsBefore(cq, -1);
            assertTrue(before <= 3, before + " writes of 1 MiB went first");
        }
    }

    @ParameterizedTest
    @CsvSource({"400000, 9223372036854775807", "400000, 100000", "400000, 400168", "60000, 60020", "60000, 1000"})
    void readResponsesAndOwnWritesTakeTurns(int messageBytes, long bytesAtATime) {
        try (ScriptedFixture fixture = new ScriptedFixture("")) {
            End end = fixture.end();
            ScriptedFixture.Peer peer =
                    (ScriptedFixture.Peer) fixture.accept(end, IwarpFrames.request("10 02 0004 0010 0010"))
                            .peer();
            MemoryRegion region = end.register(messageBytes);
            peer.allow(0);
            end.post(writes(16, region, 0x1000, 7));
            for (int sequence = 1; sequence <= 16; sequence++) {
                peer.send(IwarpFrames.read(sequence, region.remoteKey(), region.address(), messageBytes));
            }
            for (int i = 0; i <= 33L * messageBytes / bytesAtATime + 32; i++) {
                peer.allow(bytesAtATime);
            }

            int lead = 0;
            for (int messages = 0; messages < 32; ) {
                byte[] frame = peer.readFrame();
                if (IwarpFrames.isLast(frame)) {
                    messages++;
                    lead += IwarpFrames.opcode(frame) == IwarpFrames.WRITE ? 1 : -1;
                    assertTrue(Math.abs(lead) <= 4, "one side is " + lead + " messages ahead after " + messages);
                }
            }
        }
    }

    @Test
    void deadPeersDoNotStallAHealthyOne() {
        try (ScriptedFixture fixture = new ScriptedFixture("")) {
            List<End> dead = new ArrayList<>();
            for (int i = 0; i < 300; i++) {
                ListenerFixture.Tie tie = fixture.accept();
                // One in three takes nothing, one stops within a frame, and one never answers.
                ((ScriptedFixture.Peer) tie.peer())
                        .allow(List.of(0L, 1000L, Long.MAX_VALUE).get(i % 3));
                tie.end()
                        .post(tie.end().request(1, 8).read(0x1000, 7), tie.end().send(2, 8192));
                dead.add(tie.end());
            }
            ListenerFixture.Tie healthy = fixture.accept();

            for (int sequence = 1; sequence <= 25; sequence++) {
                Duration start = fixture.now();
                healthy.end().receive(sequence);
                healthy.end().post(healthy.end().send(sequence, 8));
                healthy.peer().send(healthy.peer().readFrame());
                healthy.end().sent(sequence);
                healthy.end().received(sequence);
                assertEquals(0, fixture.now().minus(start).toMillis());
                fixture.advance(Duration.ofSeconds(1));
            }
            dead.forEach(end -> end.sendFailed(1, CompletionStatus.RETRY_EXC_ERR, "silent for 20 s"));
        }
    }

    @Test
    void aReplyThatIsReadInTheNextCycleComesAfterTheCompletionOfItsSend() {
        try (ScriptedFixture fixture = new ScriptedFixture("")) {
            CompletionQueue cq = fixture.device.createCompletionQueue(256);
            End end = fixture.end(config -> config.sendCq(cq).receiveCq(cq));
            ScriptedFixture.Peer peer = (ScriptedFixture.Peer)
                    fixture.accept(end, ListenerFixture.PLAIN_REQUEST).peer();
            end.receive(2);

            end.post(end.send(1, 8));
            peer.sendBeforeNextCycle(IwarpFrames.send(1, new byte[8]));

            Expect.assertSuccess(cq, 1);
            Expect.assertSuccess(cq, 2);
        }
    }

    @ParameterizedTest
    @CsvSource({"true", "false"})
    void aSendThatTheSocketTookSucceedsThoughAWriteIsReadBeforeItCompletes(boolean writeIsRefused) {
        try (ScriptedFixture fixture = new ScriptedFixture("")) {
            End end = fixture.end();
            ScriptedFixture.Peer peer = (ScriptedFixture.Peer)
                    fixture.accept(end, ListenerFixture.PLAIN_REQUEST).peer();

            end.post(end.send(1, 8));
            peer.sendBeforeNextCycle(IwarpFrames.write(end.memory, writeIsRefused ? -1 : 0, new byte[8]));

            end.sent(1);
            assertEquals(writeIsRefused ? QueuePairState.ERR : QueuePairState.RTS, end.qp.state());
        }
    }

    @OnEachTransport(TransportKind.IWARP)
    void theEndOfAStreamOfSmallWritesArrivesThoughTheSenderStopsCalling(Rig rig) {
        int burst = 32;
        Pair pair = rig.pair(QueuePairType.RC, config -> config.maxSendRequests(2 * burst));
        MemoryRegion source = pair.a().register(Long.BYTES);
        MemoryRegion target = pair.b().memory;

        for (int round = 1; round <= 20; round++) {
            pair.a().post(writes(burst, source, target.address(), target.remoteKey()));
            pair.a().post(writes(burst, source, target.address(), target.remoteKey()));

            long bytes = 2L * burst * Long.BYTES * round;
            rig.await("the writes", () -> pair.b().counter("dma_write_bytes") == bytes);
            IntStream.range(0, 2 * burst).forEach(id -> pair.a().sent(id % burst));
        }
    }

    @OnEachTransport(TransportKind.IWARP)
    void noReplyOvertakesTheCompletionOfItsSendWith64InFlight(Rig rig) throws InterruptedException {
        int rounds = 20_000;
        CompletionQueue cq = rig.first().createCompletionQueue(256);
        End client = endOn(rig, rig.first(), cq);
        End server = rig.end(rig.second(), QueuePairType.RC, config -> config.maxSendRequests(256));
        rig.connect(client, server);
        IntStream.range(0, 64).forEach(server::receive);
        Thread echo = new Thread(() -> {
            WorkCompletion[] done = WorkCompletion.array(64);
            for (int i = 0; i < rounds; i++) {
                server.receive(Expect.nextCompletion(server.receives).id());
                server.post(server.send(i, 32));
                server.sends.poll(done);
            }
        });
        echo.start();

        int posted = 0;
        int sent = 0;
        int overtaken = 0;
        for (int replies = 0; replies < rounds; ) {
            for (; posted < rounds && posted - Math.min(sent, replies) < 64; posted++) {
                client.receive(posted);
                client.post(client.send(posted, 32));
            }
            WorkCompletion completion = Expect.nextCompletion(cq);
            assertTrue(completion.isSuccess(), completion::toString);
            if (completion.opcode() == CompletionOpcode.SEND) {
                sent++;
            } else if (++replies > sent) {
                overtaken++;
            }
        }
        echo.join();
        assertEquals(0, overtaken);
    }
}
