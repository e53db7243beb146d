package io.softverbs.provider.fuzz;

import static org.junit.jupiter.api.Assertions.assertFalse;

import io.softverbs.api.CalcOperation;
import io.softverbs.api.CalcType;
import io.softverbs.api.LsoRuleSet;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.ring.Wqe;
import io.softverbs.provider.ring.WqeOpcode;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * Fuzzes send WQEs. The input is a script: an application posts requests of every kind, and overwrites them in the
 * ring before the device fetches them, or while they are in flight.
 */
public final class WqeFuzzer {
    private final Input input;
    private final Fabric fabric;
    private final Fabric.Side side;
    private final QueuePair managed;
    private final long[] known;

    private WqeFuzzer(Input input, Fabric fabric) {
        this.input = input;
        this.fabric = fabric;
        side = fabric.sides.get(0);
        Host host = side.host;
        managed = host.pd.createQueuePair(host.config(QueuePairType.RC)
                .with(QueuePairConfig.Flag.MANAGED_SEND, QueuePairConfig.Flag.MANAGED_RECEIVE));
        known = Stream.of(host.memory.numbers(), side.peer.host.memory.numbers(), side.queuePairNumbers())
                .flatMapToLong(Arrays::stream)
                .toArray();
    }

    public static void fuzzerTestOneInput(byte[] data) {
        Input input = new Input(data);
        try (Fabric fabric = new Fabric(input, true, WqeFuzzer::withEveryOperation)) {
            WqeFuzzer fuzzer = new WqeFuzzer(input, fabric);
            while (input.hasMore()) {
                fuzzer.step();
            }
            // An overwritten request may no longer be signaled, so it need not complete.
            fabric.finish();
        }
    }

    private static QueuePairConfig withEveryOperation(QueuePairConfig config) {
        return switch (config.type()) {
            case RC, UC -> config.maxLsoHeader(80).with(QueuePairConfig.Flag.CROSS_CHANNEL);
            case UD -> config.maxLsoHeader(80);
            default -> config;
        };
    }

    private void step() {
        int index = input.below(Fabric.Side.SENDERS);
        QueuePair qp = side.qp(index);
        switch (input.below(8)) {
            case 0 -> fabric.pass(input);
            case 1 -> {
                side.host.poll();
                side.peer.postReceives();
                assertFalse(qp.dump().isEmpty());
            }
            case 2 -> overwriteInFlight(index);
            default -> overwriteBeforeFetch(index);
        }
    }

    private void overwriteBeforeFetch(int index) {
        fabric.recorded.livelockGuard.pass(40_000);
        moveTo(side.qp(index), QueuePairState.SQD);
        postAndOverwrite(index);
        moveTo(side.qp(index), QueuePairState.RTS);
    }

    private void overwriteInFlight(int index) {
        fabric.partition();
        postAndOverwrite(index);
        fabric.recorded.livelockGuard.pass(40_000);
        fabric.recorded.simulation.heal();
        fabric.recorded.livelockGuard.pass(input.oneOf(0, 540_000_000));
    }

    private static void moveTo(QueuePair qp, QueuePairState state) {
        Host.attempt(() -> qp.modify(new QueuePairAttributes().state(state)));
    }

    private void postAndOverwrite(int index) {
        ByteBuffer ring = SoftDevice.of(side.host.device).sendQueueMemory(side.qp(index));
        ByteBuffer before = ByteBuffer.allocate(ring.capacity()).put(0, ring, 0, ring.capacity());
        side.post(index, request(side.qp(index)));
        int start = Math.max(0, ring.mismatch(before)) & -Wqe.BLOCK;
        int length = Math.min(ring.capacity() - start, (ring.get(start + 7) & 0x3F) * Wqe.SEGMENT);
        for (int edits = input.below(4); edits > 0; edits--) {
            if (input.oneIn(4)) {
                ring.put(start + 3, (byte) input.pick(List.of(WqeOpcode.values())).code);
            } else {
                input.edit(ring, start, length, known);
            }
        }
    }

    private SendRequest request(QueuePair qp) {
        Host host = side.host;
        return switch (input.below(14)) {
            case 1 -> host.memory.bind(input.nextByte());
            case 2 -> new SendRequest().localInvalidate(host.memory.window.remoteKey());
            case 3 -> new SendRequest().waitFor(host.cq, input.below(3));
            case 4 -> new SendRequest().enableSends(managed, input.below(3));
            case 5 -> new SendRequest().enableReceives(managed, input.below(3));
            case 6 ->
                new SendRequest()
                        .send()
                        .calc(input.pick(List.of(CalcOperation.values())), input.pick(List.of(CalcType.values())))
                        .addSge(host.memory.open, 0, 64)
                        .addSge(host.memory.local, 0, 64);
            case 7, 8 -> largeSend(qp);
            default -> host.request(input, side.peer.host.memory);
        };
    }

    /** Returns a large send whose Ethernet, IP and TCP or UDP headers suit a rule set of the input's choice. */
    private SendRequest largeSend(QueuePair qp) {
        LsoRuleSet rules = input.pick(List.of(
                LsoRuleSet.REPLICATE,
                LsoRuleSet.TCP_IPV4,
                LsoRuleSet.TCP_IPV6,
                LsoRuleSet.UDP_IPV4,
                LsoRuleSet.UDP_IPV6));
        Host.attempt(() -> qp.selectLso(rules));
        boolean ipv6 = rules.name().endsWith("6");
        boolean tcp = rules.name().startsWith("tcp");
        int transport = 14 + (ipv6 ? 40 : 20);
        ByteBuffer header = ByteBuffer.allocate(transport + (tcp ? 20 : 8));
        header.putShort(12, (short) (ipv6 ? 0x86DD : 0x0800)).put(14, (byte) (ipv6 ? 0x60 : 0x45));
        header.put(14 + (ipv6 ? 6 : 9), (byte) (tcp ? 6 : 17));
        if (tcp) {
            header.put(transport + 12, (byte) 0x50);
        }
        return new SendRequest().largeSend(header, 150).sge(side.host.memory.open, 0, input.oneOf(200, 0, 150));
    }
}
