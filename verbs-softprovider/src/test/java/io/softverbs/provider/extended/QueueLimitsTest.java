package io.softverbs.provider.extended;

import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.ENOMEM;
import static io.softverbs.api.QueuePairConfig.Flag.CROSS_CHANNEL;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.api.QueuePairType.UC;
import static io.softverbs.api.QueuePairType.UD;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSuccess;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.CompletionOpcode;
import io.softverbs.api.Device;
import io.softverbs.api.Limit;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.Opcode;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.QueueSizes;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WindowBinding;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.Route;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The limits that a device reports hold together on every type, and the exact ones are exact. */
class QueueLimitsTest {
    private static final List<Opcode> WITH_DATA = List.of(
            Opcode.SEND,
            Opcode.SEND_WITH_IMM,
            Opcode.SEND_WITH_INVALIDATE,
            Opcode.RDMA_WRITE,
            Opcode.RDMA_WRITE_WITH_IMM,
            Opcode.RDMA_READ,
            Opcode.LARGE_SEND);
    private static final int ENTRY = 16;

    private static List<Opcode> opcodes(Rig rig, QueuePairType type) {
        List<Opcode> opcodes = new ArrayList<>(WITH_DATA);
        if (type == UD) {
            opcodes.retainAll(List.of(Opcode.SEND, Opcode.SEND_WITH_IMM, Opcode.LARGE_SEND));
        } else if (type == UC) {
            opcodes.remove(Opcode.RDMA_READ);
        } else if (type != RC) {
            // A window can be invalidated only through the queue pair that bound it, and these receivers post nothing.
            opcodes.remove(Opcode.SEND_WITH_INVALIDATE);
        }
        if (!rig.first().supports(Capability.SEND_WITH_IMM)) {
            opcodes.remove(Opcode.SEND_WITH_IMM);
        }
        if (!rig.first().supports(Capability.WRITE_WITH_IMM)) {
            opcodes.remove(Opcode.RDMA_WRITE_WITH_IMM);
        }
        return opcodes;
    }

    private static void askForAll(Device device, QueuePairConfig config) {
        // Two slots, so that the largest WQEs soon wrap.
        config.maxSendRequests(2)
                .maxSendSges(device.limit(Limit.MAX_SGE))
                .maxReceiveSges(device.limit(Limit.MAX_SGE))
                .maxInlineData(device.limit(Limit.MAX_INLINE_DATA))
                .maxLsoHeader(device.limit(Limit.MAX_TSO_HEADER))
                .with(CROSS_CHANNEL);
    }

    @OnEachTransport
    void everyOpcodeRunsAtAllTheReportedLimitsTogether(Rig rig) {
        Device device = rig.first();
        assertEquals(
                List.of(32, 512, 256),
                Stream.of(Limit.MAX_SGE, Limit.MAX_INLINE_DATA, Limit.MAX_TSO_HEADER)
                        .map(device::limit)
                        .toList());
        for (QueuePairType type : Route.types(rig)) {
            Route route = new Route(rig, type, config -> askForAll(device, config));
            for (Opcode opcode : opcodes(rig, type)) {
                runAtTheLimit(route, opcode);
            }
            runThoseOfFixedSize(route);
        }
    }

    @OnEachTransport
    void oneMoreThanAReportedLimitIsRefusedAtCreation(Rig rig) {
        Device device = rig.first();
        for (QueuePairType type : Route.types(rig)) {
            assertRefused(
                    EINVAL, () -> rig.end(device, type, config -> config.maxSendSges(33)), "max_send_sge", 33, 32);
            assertRefused(
                    EINVAL,
                    () -> rig.end(device, type, config -> config.maxInlineData(513)),
                    "max_inline_data",
                    513,
                    512);
            assertRefused(
                    EINVAL,
                    () -> rig.end(device, type, config -> config.maxLsoHeader(257)),
                    "max_tso_header",
                    257,
                    256);
        }
    }

    @OnEachTransport
    void theQueryGivesTheExactLimitsOfAnOperation(Rig rig) {
        for (QueuePairType type : Route.types(rig)) {
            for (Opcode opcode : opcodes(rig, type)) {
                Consumer<QueuePairConfig> named =
                        config -> config.operations(opcode).maxLsoHeader(opcode == Opcode.LARGE_SEND ? 70 : 0);
                QueuePairConfig asked = QueuePairConfig.of(type);
                named.accept(asked);
                QueueSizes most = rig.first().queryQueueLimits(asked);
                int sges = most.maxSendSges();
                int inline = most.maxInlineData();
                assertTrue(sges > 32 && inline > 512, most::toString);

                assertRefused(
                        EINVAL,
                        () -> rig.end(rig.first(), type, named.andThen(config -> config.maxSendSges(sges + 1))),
                        sges + 1);
                assertRefused(
                        EINVAL,
                        () -> rig.end(rig.first(), type, named.andThen(config -> config.maxInlineData(inline + 1))),
                        inline + 1);
                runAtTheLimit(
                        new Route(
                                rig,
                                type,
                                named.andThen(config -> config.maxSendRequests(2)
                                        .maxSendSges(sges)
                                        .maxInlineData(inline))),
                        opcode);
            }
        }
    }

    @OnEachTransport
    void aReceiveScattersToTheReportedNumberOfEntries(Rig rig) {
        Pair pair = rig.pair(RC, config -> askForAll(rig.first(), config));
        ReceiveRequest receive = new ReceiveRequest();
        for (long i = 31; i >= 0; i--) {
            receive.addSge(pair.b().memory, i, 1);
        }
        pair.b().qp.postReceive(receive);
        assertRefused(EINVAL, () -> pair.b().qp.postReceive(receive.addSge(pair.b().memory, 0, 1)), 33, 32);
        byte[] data = pair.a().fill(0, 32);
        pair.a().run(pair.a().send(1, 32));
        pair.b().received(0);
        for (int i = 0; i < 32; i++) {
            assertHolds(pair.b().memory, 31 - i, new byte[] {data[i]});
        }
    }

    private static void runAtTheLimit(Route route, Opcode opcode) {
        End sender = route.sender;
        QueueSizes sizes = sender.qp.sizes();
        int readLimit = sender.device.limit(Limit.MAX_SGE_RD);
        int entries = opcode == Opcode.RDMA_READ && readLimit < 32 ? readLimit : sizes.maxSendSges();
        byte[] header = opcode == Opcode.LARGE_SEND ? pattern(1, sizes.maxLsoHeader()) : new byte[0];
        byte[] data = pattern(opcode.value(), entries * ENTRY);
        (opcode == Opcode.RDMA_READ ? route.memory : sender.memory).put(0, data);
        SendRequest gathered = request(route, opcode, header);
        for (long i = 0; i < entries; i++) {
            gathered.addSge(sender.memory, i * ENTRY, ENTRY);
        }
        assertCarries(route, gathered, LsoFrames.join(header, data));
        assertRefused(ENOMEM, () -> route.post(gathered.addSge(sender.memory, 0, 1)), entries + 1, entries);

        if (opcode == Opcode.LARGE_SEND) {
            assertRefused(
                    EINVAL,
                    () -> route.post(request(route, opcode, new byte[header.length + 1])),
                    header.length + 1,
                    header.length);
        } else if (opcode != Opcode.RDMA_READ) {
            byte[] inline = pattern(opcode.value() + 100, sizes.maxInlineData());
            SendRequest copied = request(route, opcode, header).inline(inline);
            assertCarries(route, copied, inline);
            assertRefused(
                    ENOMEM,
                    () -> route.post(copied.inline(new byte[inline.length + 1])),
                    inline.length + 1,
                    inline.length);
        }
    }

    private static SendRequest request(Route route, Opcode opcode, byte[] header) {
        SendRequest request = new SendRequest().signaled();
        long address = route.memory.address();
        int key = route.memory.remoteKey();
        return switch (opcode) {
            case SEND -> request.send();
            case SEND_WITH_IMM -> request.send().immediate(1);
            case SEND_WITH_INVALIDATE -> request.send().invalidate(boundKey(route));
            case RDMA_WRITE -> request.write(address, key);
            case RDMA_WRITE_WITH_IMM -> request.write(address, key).immediate(1);
            case RDMA_READ -> request.read(address, key);
            default -> {
                route.sender.qp.selectLso(LsoRuleSet.REPLICATE);
                yield request.largeSend(ByteBuffer.wrap(header), 62 * ENTRY);
            }
        };
    }

    private static int boundKey(Route route) {
        MemoryWindow window = route.pd.allocateWindow(MemoryWindow.Type.TYPE_2);
        route.receiver.postSend(new SendRequest()
                .bindWindow(window, 7, WindowBinding.of(route.memory, 0, 8, Access.REMOTE_READ))
                .signaled());
        assertSuccess(route.receiver.config().sendCq(), 0);
        return window.remoteKey();
    }

    private static void assertCarries(Route route, SendRequest request, byte[] expected) {
        Opcode opcode = request.opcode();
        if (opcode != Opcode.RDMA_READ && opcode != Opcode.RDMA_WRITE) {
            route.receive(0, expected.length);
        }
        route.run(request);
        switch (opcode) {
            case RDMA_READ -> assertHolds(route.sender.memory, 0, expected);
            case RDMA_WRITE -> assertHolds(route.memory, 0, expected);
            case RDMA_WRITE_WITH_IMM -> {
                assertEquals(expected.length, assertSuccess(route.receives, 0).byteLength());
                assertHolds(route.memory, 0, expected);
            }
            default -> assertArrayEquals(expected, route.nextMessage(), opcode + " on " + route);
        }
    }

    private static void runThoseOfFixedSize(Route route) {
        End sender = route.sender;
        QueuePairType type = sender.qp.type();
        assertEquals(
                CompletionOpcode.CQE_WAIT,
                sender.run(new SendRequest().waitFor(sender.sends, 1).signaled())
                        .opcode());
        if (type != UD) {
            MemoryWindow window = sender.pd.allocateWindow(MemoryWindow.Type.TYPE_2);
            sender.run(new SendRequest()
                    .bindWindow(window, 1, WindowBinding.of(sender.memory, 0, 8, Access.REMOTE_READ))
                    .signaled());
            sender.run(new SendRequest().localInvalidate(window.remoteKey()).signaled());
        }
        if (type != UD && type != UC && sender.device.supports(Capability.ATOMICS)) {
            route.memory.putLong(0, 1);
            route.run(sender.fetchAndAdd(1, route.memory, 2));
            route.run(sender.request(2, 8).compareAndSwap(route.memory.address(), route.memory.remoteKey(), 3, 4));
            assertEquals(List.of(3L, 4L), List.of(sender.memory.getLong(0), route.memory.getLong(0)));
        }
    }
}
