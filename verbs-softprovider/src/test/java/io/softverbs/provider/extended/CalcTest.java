package io.softverbs.provider.extended;

import static io.softverbs.api.CompletionStatus.LOC_PROT_ERR;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.ENOMEM;
import static io.softverbs.api.Errno.EOPNOTSUPP;
import static io.softverbs.api.QueuePairConfig.Flag.CROSS_CHANNEL;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSuccess;
import static io.softverbs.provider.testing.Expect.bytesOf;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.CalcOperation;
import io.softverbs.api.CalcType;
import io.softverbs.api.Capability;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.Profile;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.Route;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/** Calc: each operation on each of its types, and what it refuses. */
class CalcTest {
    private static final int OPERAND = 16;

    private static Route route(Rig rig, QueuePairType type) {
        return new Route(rig, type, config -> config.maxSendSges(32).with(CROSS_CHANNEL));
    }

    private static byte[] operand(long value, long location) {
        return ByteBuffer.allocate(OPERAND).putLong(value).putLong(location).array();
    }

    /** Returns a request for operands whose locations fall from 100 on, so that the last has the lowest. */
    private static SendRequest operands(Route route, long... values) {
        SendRequest request = new SendRequest().id(1).signaled();
        for (int i = 0; i < values.length; i++) {
            route.sender.memory.put(2L * i * OPERAND, operand(values[i], 100 - i));
            request.addSge(route.sender.memory, 2L * i * OPERAND, OPERAND);
        }
        return request;
    }

    private static void assertFolds(
            Route route, CalcOperation operation, CalcType type, byte[] result, long... values) {
        SendRequest request = operands(route, values).send().calc(operation, type);
        byte[] before = bytesOf(route.sender.memory, 0, 64 * OPERAND);
        route.receive(0, 100);
        route.run(request);
        assertArrayEquals(result, route.nextMessage(), operation + " of " + type + " on " + route);
        assertHolds(route.sender.memory, 0, before);
    }

    private static long[] bits(double... values) {
        return Arrays.stream(values).mapToLong(Double::doubleToRawLongBits).toArray();
    }

    @OnEachTransport
    void additionWrapsIntegersAndRoundsDoublesFromLeftToRight(Rig rig) {
        for (QueuePairType type : Route.reliableTypes(rig)) {
            Route route = route(rig, type);
            assertFolds(route, CalcOperation.ADD, CalcType.INT, operand(-4, 0), 5, -9);
            assertFolds(route, CalcOperation.ADD, CalcType.INT, operand(Long.MIN_VALUE, 0), Long.MAX_VALUE, 1);
            assertFolds(route, CalcOperation.ADD, CalcType.UINT, operand(1, 0), -1, 2);
            assertFolds(route, CalcOperation.ADD, CalcType.UINT, operand(7, 0), 7);
            assertFolds(
                    route,
                    CalcOperation.ADD,
                    CalcType.UINT,
                    operand(528, 0),
                    LongStream.rangeClosed(1, 32).toArray());
            assertFolds(route, CalcOperation.ADD, CalcType.FLOAT, operand(bits(3.75)[0], 0), bits(1.5, 2.25));
            assertFolds(
                    route, CalcOperation.ADD, CalcType.FLOAT, operand(bits(0.5)[0], 0), bits(1, 1e100, -1e100, 0.5));
            assertFolds(route, CalcOperation.ADD, CalcType.FLOAT, operand(bits(-0.0)[0], 0), bits(-0.0));
        }
    }

    @OnEachTransport
    void bitwiseOperationsUseTheRawBitsOfEveryType(Rig rig) {
        long[] values = {0xFF00_0000_0000_00CCL, 0xF0F0_0000_0000_00AAL, 0xC000_0000_0000_00F8L};
        for (QueuePairType queuePairType : Route.reliableTypes(rig)) {
            Route route = route(rig, queuePairType);
            for (CalcType type : CalcType.values()) {
                assertFolds(route, CalcOperation.BAND, type, operand(0xC000_0000_0000_0088L, 0), values);
                assertFolds(route, CalcOperation.BOR, type, operand(0xFFF0_0000_0000_00FEL, 0), values);
                assertFolds(route, CalcOperation.BXOR, type, operand(0xCFF0_0000_0000_009EL, 0), values);
            }
        }
    }

    @OnEachTransport
    void maxlocComparesUnsignedAndTheLowestLocationWinsATie(Rig rig) {
        for (QueuePairType type : Route.reliableTypes(rig)) {
            Route route = route(rig, type);
            assertFolds(route, CalcOperation.MAXLOC, CalcType.UINT, operand(-1, 99), 5, -1, Long.MAX_VALUE);
            assertFolds(route, CalcOperation.MAXLOC, CalcType.UINT, operand(8, 98), 8, 3, 8, 2);
            assertFolds(route, CalcOperation.MAXLOC, CalcType.UINT, operand(0, 100), 0);

            SendRequest lowestFirst = operands(route, 8, 8).send().calc(CalcOperation.MAXLOC, CalcType.UINT);
            route.sender.memory.put(0, operand(8, 4));
            route.receive(0, OPERAND);
            route.run(lowestFirst);
            assertArrayEquals(operand(8, 4), route.nextMessage());
        }
    }

    @OnEachTransport
    void aWriteReplacesRemoteMemoryAndDoesNotFoldIt(Rig rig) {
        for (QueuePairType type : Route.reliableTypes(rig)) {
            Route route = route(rig, type);
            route.memory.put(0, LsoFrames.join(operand(1000, 1000), operand(6, 6)));
            route.run(operands(route, 1, 2)
                    .write(route.memory.address(), route.memory.remoteKey())
                    .calc(CalcOperation.ADD, CalcType.INT));
            assertHolds(route.memory, 0, LsoFrames.join(operand(3, 0), operand(6, 6)));
        }
    }

    @OnInfiniBand
    void anImmediateTravelsWithTheResult(Rig rig) {
        for (QueuePairType type : Route.reliableTypes(rig)) {
            Route route = route(rig, type);
            route.receive(0, OPERAND);
            route.receive(100, 0);
            route.run(operands(route, 1, 2).send().immediate(7).calc(CalcOperation.ADD, CalcType.INT));
            route.run(operands(route, 4, 5)
                    .write(route.memory.address() + OPERAND, route.memory.remoteKey())
                    .immediate(8)
                    .calc(CalcOperation.ADD, CalcType.INT));
            assertEquals(7, assertSuccess(route.receives, 0).immediate());
            WorkCompletion written = assertSuccess(route.receives, 100);
            assertEquals(8, written.immediate());
            assertEquals(OPERAND, written.byteLength());
            assertHolds(route.memory, 0, LsoFrames.join(operand(3, 0), operand(9, 0)));
        }
    }

    private static SendRequest add(SendRequest request) {
        return request.calc(CalcOperation.ADD, CalcType.INT);
    }

    @OnEachTransport
    void operandsAndCombinationsAreCheckedAtPost(Rig rig) {
        Route route = route(rig, RC);
        MemoryRegion memory = route.sender.memory;
        assertRefused(EINVAL, () -> route.post(add(operands(route).send())), "at least one operand");
        assertRefused(
                EINVAL, () -> route.post(add(operands(route, 1).send().addSge(memory, 0, 8))), "operand 2", "8 bytes");
        assertRefused(
                EINVAL,
                () -> route.post(add(operands(route, 1).send().addSge(memory, 0, 32))),
                "operand 2",
                "32 bytes");
        assertRefused(EINVAL, () -> route.post(add(operands(route, 1).send().addSge(memory, 8, OPERAND))), "aligned");
        assertRefused(ENOMEM, () -> route.post(add(operands(route, new long[33]).send())), 33, 32);
        assertRefused(EINVAL, () -> route.post(add(operands(route, 1).send().inline(true))), "INLINE", "calc");
        assertRefused(EINVAL, () -> route.post(add(operands(route, 1).read(0, 0))), "CALC", "RDMA_READ");
        assertRefused(EINVAL, () -> route.post(add(operands(route, 1).send().invalidate(1))), "CALC");
        for (CalcType type : List.of(CalcType.INT, CalcType.FLOAT)) {
            assertRefused(
                    EINVAL,
                    () -> route.post(operands(route, 1).send().calc(CalcOperation.MAXLOC, type)),
                    "MAXLOC",
                    type);
        }
        Route plain = new Route(rig, RC);
        assertRefused(EINVAL, () -> plain.post(add(operands(plain, 1).send())), "CROSS_CHANNEL");
        route.sender.assertQuietIn(RTS);
    }

    @OnInfiniBand
    void atomicsAndUnreliableTypesRefuseIt(Rig rig) {
        Route reliable = route(rig, RC);
        assertRefused(
                EINVAL, () -> reliable.post(add(operands(reliable, 1).fetchAndAdd(0, 0, 1))), "CALC", "FETCH_AND_ADD");
        assertRefused(
                EINVAL,
                () -> reliable.post(add(operands(reliable, 1).compareAndSwap(0, 0, 1, 2))),
                "CALC",
                "COMPARE_AND_SWAP");
        for (QueuePairType type : List.of(UC, UD)) {
            Route route = route(rig, type);
            assertRefused(EINVAL, () -> route.post(add(operands(route, 1).send())), "CALC", type);
        }
    }

    @OnEachTransport
    void aDeviceWithoutCalcRefusesIt(Rig rig) {
        rig.options(options -> options.profile(Profile.DEFAULT.withCapability(Capability.CALC, false)));
        Route route = route(rig, RC);
        assertRefused(EOPNOTSUPP, () -> route.post(add(operands(route, 1).send())), "CALC");
    }

    @OnEachTransport
    void anOperandOutsideItsRegionFailsTheRequest(Rig rig) {
        Route route = route(rig, RC);
        route.post(add(operands(route, 1).send().addSge(route.sender.memory, End.MEMORY_BYTES, OPERAND)));
        route.sender.sendFailed(1, LOC_PROT_ERR, "entry 2 of 2");
    }
}
