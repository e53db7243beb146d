package io.softverbs.provider.sim;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.QueuePairState;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.WirePacket.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class StreamsTest {
    private final Simulation sim = new Simulation(11);
    private final SimulatedEnd a = new SimulatedEnd(sim.open("iwarp?crc=true"));
    private final SimulatedEnd b = new SimulatedEnd(sim.open("iwarp"));

    @AfterEach
    void close() {
        sim.close();
    }

    private void assertBothEndsFailed() {
        sim.advance(Duration.ofSeconds(1));
        assertEquals(List.of(QueuePairState.ERR, QueuePairState.ERR), List.of(a.qp.state(), b.qp.state()));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 37, 128 * 1024})
    void dataSurvivesAnyBufferAndAnyCutIntoPieces(int buffer) throws Exception {
        sim.streamBuffer(buffer);
        a.connect(b);
        a.transfer(b, Math.min(SimulatedEnd.BYTES, buffer * 1000));
    }

    @Test
    void aStalledStreamFillsItsBufferAndGoesOnOnceHealed() throws Exception {
        a.connect(b);
        sim.breakStream(a.device, 1000, StreamFault.STALL);
        a.write(b, SimulatedEnd.BYTES);
        sim.advance(Duration.ofSeconds(5));
        assertEquals(0, a.cq.poll(WorkCompletion.array(1)));
        assertTrue(b.counter("dma_write_bytes") < 1000);
        sim.heal();
        assertTrue(a.next().isSuccess());
        assertTrue(sim.runUntil(() -> b.counter("dma_write_bytes") == SimulatedEnd.BYTES, Duration.ofSeconds(1)));
    }

    @Test
    void aPartitionHoldsAStreamUpAndLosesNothing() throws Exception {
        a.connect(b);
        sim.partition(a.device, b.device);
        a.write(b, 100);
        sim.advance(Duration.ofSeconds(5));
        assertEquals(0, b.counter("dma_write_bytes"));
        sim.heal(a.device, b.device).advance(Duration.ofMillis(1));
        assertEquals(100, b.counter("dma_write_bytes"));
    }

    /** The second write is a frame of 120 bytes, and the fault comes before each of them in turn. */
    @ParameterizedTest
    @EnumSource(names = {"CUT", "RESET", "CORRUPT"})
    void aStreamBrokenAtAnyByteEndsTheConnectionAndDeliversWhatCameBefore(StreamFault fault) throws Exception {
        // A corrupted length can leave the receiver waiting for more, which is no failure yet.
        for (int at = fault == StreamFault.CORRUPT ? 2 : 0; at < 120; at++) {
            SimulatedEnd sender = new SimulatedEnd(a.device);
            SimulatedEnd receiver = new SimulatedEnd(b.device);
            sender.connect(receiver);
            sender.transfer(receiver, 4);
            sim.breakStream(a.device, 120 + at, fault);
            sender.memory.putLong(0, at + 1);
            sender.write(receiver, 100);
            sender.write(receiver, 100);
            sim.advance(Duration.ofMillis(20));
            assertEquals(at + 1, receiver.memory.getLong(0));
            assertEquals(QueuePairState.ERR, receiver.qp.state(), "byte " + at);
            assertEquals(QueuePairState.ERR, sender.qp.state(), "byte " + at);
        }
    }

    @Test
    void anIdleConnectionCanBeReset() throws Exception {
        a.connect(b);
        sim.resetStreams(b.device);
        assertBothEndsFailed();
    }

    @Test
    void anObserverSeesWholeFramesOnce() throws Exception {
        List<WirePacket> seen = new ArrayList<>();
        sim.onPacket(seen::add);
        a.connect(b);
        sim.advance(Duration.ofSeconds(1));
        assertEquals(
                List.of(a.device.gid(), b.device.gid()),
                seen.stream()
                        .filter(frame -> frame.kind() == Kind.CONNECTION)
                        .map(WirePacket::source)
                        .toList());
        seen.clear();
        a.transfer(b, 1001);
        assertEquals(
                List.of(Kind.WRITE, Kind.READ_REQUEST, Kind.READ_RESPONSE),
                seen.stream().map(WirePacket::kind).toList());
        assertEquals(1001, seen.get(0).payloadLength());
        assertEquals(16 + 1004 + 4, seen.get(0).bytes().remaining());
    }
}
