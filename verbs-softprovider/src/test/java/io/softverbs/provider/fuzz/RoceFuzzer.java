package io.softverbs.provider.fuzz;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.SendRequest;
import io.softverbs.provider.WirePacket;
import io.softverbs.provider.link.Icrc;
import io.softverbs.provider.roce.BthOpcode;
import io.softverbs.provider.roce.Packet;
import io.softverbs.provider.testing.End;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * Fuzzes RoCE packets. The input is a script: two applications post requests, the link loses their packets, and a
 * forger sends what it has seen again, or back, with any field changed and a valid ICRC.
 */
public final class RoceFuzzer {
    private final Input input;
    private final Fabric fabric;

    private RoceFuzzer(Input input, Fabric fabric) {
        this.input = input;
        this.fabric = fabric;
    }

    public static void fuzzerTestOneInput(byte[] data) {
        Input input = new Input(data);
        try (Fabric fabric = new Fabric(input, false, UnaryOperator.identity())) {
            RoceFuzzer fuzzer = new RoceFuzzer(input, fabric);
            fuzzer.startRequests();
            while (input.hasMore()) {
                fuzzer.step();
            }
            assertEquals(Set.of(), fabric.finish(), "requests that never completed");
        }
    }

    /** Leaves a request in flight on every queue pair, whose packets only the forger has seen. */
    private void startRequests() {
        Fabric.Side side = fabric.sides.get(1);
        side.post(Fabric.Side.DC_INITIATOR, new SendRequest().send());
        fabric.recorded.livelockGuard.pass(40_000);
        fabric.partition();
        for (int index = 0; index < Fabric.Side.SENDERS; index++) {
            side.post(index, side.host.request(input, side.peer.host.memory));
        }
        fabric.recorded.simulation.heal();
    }

    private void step() {
        Fabric.Side side = input.pick(fabric.sides);
        switch (input.below(10)) {
            case 0, 1 -> side.post(input.below(Fabric.Side.SENDERS), side.host.request(input, side.peer.host.memory));
            case 2 -> fabric.pass(input);
            case 3 -> disturb(side);
            case 4 -> {
                side.host.poll();
                side.postReceives();
            }
            default -> forge(input.pickRecent(fabric.recorded.sent));
        }
    }

    private void disturb(Fabric.Side side) {
        switch (input.below(8)) {
            case 6 -> side.multicast(side.host.request(input, side.peer.host.memory));
            case 7 -> side.host.memory.closeLocal();
            default -> fabric.partition();
        }
    }

    private void forge(WirePacket seen) {
        boolean back = input.oneIn(3);
        Fabric.Side first = fabric.sides.get(0);
        Fabric.Side to = seen.destination().equals(first.host.device.gid()) == back ? first.peer : first;
        Packet packet = startFrom(seen, to);
        if (back) {
            turnAround(packet, to);
        }
        for (int edits = input.below(4); edits > 0; edits--) {
            edit(packet, to);
        }
        packet.traits = BthOpcode.traits(packet.opcode);
        if (!packet.has(BthOpcode.PAYLOAD) && !input.oneIn(16)) {
            packet.payloadLength = 0;
        }
        ByteBuffer bytes = ByteBuffer.allocate(Math.max(Icrc.MIN_PACKET, packet.length()));
        if (packet.traits == 0) {
            bytes.put(0, (byte) packet.opcode);
        } else {
            packet.encode(bytes, 0);
        }
        int length = bytes.capacity();
        if (input.oneIn(8)) {
            input.edit(bytes, 0, Math.min(64, length), to.host.memory.numbers());
            length = Math.max(Icrc.MIN_PACKET, length - (int) input.oneOf(0, 0, 1, 4, 8, 16));
        }
        fabric.recorded.forge(to.peer.host.device, to.host.device, Arrays.copyOf(bytes.array(), length));
        fabric.recorded.livelockGuard.pass(input.oneOf(5_000, 0));
    }

    /** Decodes a packet. The fields that its opcode lacks are valid too, so that the opcode can be changed. */
    private static Packet startFrom(WirePacket seen, Fabric.Side to) {
        Packet packet = new Packet();
        packet.address = to.host.memory.open.address();
        packet.remoteKey = to.host.memory.open.remoteKey();
        packet.dmaLength = seen.payloadLength();
        packet.immediate = to.host.memory.window.remoteKey();
        packet.srqNumber = to.xrcShared.number();
        packet.queueKey = End.QUEUE_KEY;
        packet.accessKey = Host.ACCESS_KEY;
        packet.setting = 256 << 16 | 2;
        assertTrue(packet.decode(seen.bytes(), 0, seen.bytes().limit()), "a device sent a malformed packet");
        return packet;
    }

    /** Makes a packet the answer to itself. */
    private void turnAround(Packet packet, Fabric.Side to) {
        for (int index = 0; index < to.host.queuePairs.size(); index++) {
            if (to.peer.qp(index).number() == packet.destination) {
                packet.sourceQueuePair = packet.destination;
                packet.destination = to.qp(Fabric.Side.partnerOf(index)).number();
                break;
            }
        }
        packet.opcode = packet.service()
                | (packet.has(BthOpcode.DC_CONTROL)
                        ? BthOpcode.DC_ACCEPT + input.below(3)
                        : BthOpcode.ACKNOWLEDGE + 1 - input.below(6));
        packet.payloadLength = (int) Math.min(256, packet.dmaLength);
        packet.syndrome = (int) input.oneOf(0x1F, 0x21, 0x60, 0x61, 0x62, 0x63);
    }

    private void edit(Packet packet, Fabric.Side to) {
        GuardedRegions.Target target = input.pick(to.host.memory.targets);
        long end = target.address() + target.length();
        switch (input.below(16)) {
            case 0 -> packet.opcode = packet.service() | input.below(32);
            case 1 -> packet.psn = (int) input.near(packet.psn + 1, packet.psn + 2, packet.psn - 1) & 0xFFFFFF;
            case 2 -> packet.payloadLength = (int) (input.near(256, 0, 8, 4096) & Long.MAX_VALUE) & 0xFFF;
            case 3 -> packet.dmaLength = input.near(packet.payloadLength, 512, target.length());
            case 4 -> {
                packet.remoteKey = target.remoteKey();
                packet.address = input.near(target.address(), end - packet.dmaLength, end - Long.BYTES);
            }
            case 5 -> packet.remoteKey = (int) input.near(target.remoteKey(), target.localKey());
            case 6 -> packet.immediate = (int) input.near(target.remoteKey());
            case 7 -> packet.syndrome = input.nextByte();
            case 8 -> packet.destination = (int) input.near(to.queuePairNumbers()) & 0xFFFFFF;
            case 9 -> packet.opcode = input.nextByte();
            case 10 -> packet.ackRequest = !packet.ackRequest;
            case 11 -> packet.srqNumber = (int) input.near(to.xrcShared.number(), to.shared.number());
            case 12 -> packet.setting = (int) input.near(1, 2, 3, 4, 256 << 16, 256 << 16 | 16, 512 << 16);
            case 13 -> packet.attempt = input.near(packet.attempt + 1);
            case 14 -> packet.sourceQueuePair = (int) input.near(packet.sourceQueuePair + 1) & 0xFFFFFF;
            default -> packet.leaseMillis = (int) input.near(0);
        }
    }
}
