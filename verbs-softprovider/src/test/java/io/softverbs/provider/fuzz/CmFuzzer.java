package io.softverbs.provider.fuzz;

import io.softverbs.api.cm.PortSpace;
import io.softverbs.provider.WirePacket;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Fuzzes the messages of the RoCE connection manager. The input is a script: two applications connect and disconnect,
 * the link loses their messages, and a forger sends what it has seen again, or back, changed and with a valid ICRC.
 */
public final class CmFuzzer {
    // Offsets from the BTH.
    private static final int MAD = 20;
    private static final int ATTRIBUTE = MAD + 16;
    private static final int LOCAL_ID = MAD + 24;
    private static final int REMOTE_ID = LOCAL_ID + 4;
    private static final int FIRST_ATTRIBUTE = 0x10;
    private static final int ATTRIBUTES = 9;

    private final Input input;
    private final RecordedSimulation recorded;
    private final Application server;
    private final Application client;

    private CmFuzzer(Input input, RecordedSimulation recorded) {
        this.input = input;
        this.recorded = recorded;
        server = open();
        client = open();
    }

    private Application open() {
        return new Application(recorded.simulation.open("roce?mtu=1024"), input.secret());
    }

    public static void fuzzerTestOneInput(byte[] data) {
        try (RecordedSimulation recorded = new RecordedSimulation()) {
            new CmFuzzer(new Input(data), recorded).run();
        }
    }

    private void run() {
        server.listen(PortSpace.TCP);
        server.listen(PortSpace.UDP);
        recorded.simulation.onPacket(packet -> server.host.memory.assertNoSecretIn(packet.bytes()));
        // One connection is established, and a second is half open.
        client.connect(PortSpace.TCP, server.address(), true);
        recorded.livelockGuard.pass(5_000);
        server.accept(true);
        recorded.livelockGuard.pass(10_000);
        client.connect(PortSpace.TCP, server.address(), !input.oneIn(3));
        recorded.livelockGuard.pass(5_000);
        while (input.hasMore()) {
            step();
        }
        recorded.simulation.heal();
        client.finish();
        recorded.livelockGuard.pass(1_000_000);
        server.finish();
        server.assertServes(open(), recorded.livelockGuard);
    }

    private void step() {
        switch (input.below(10)) {
            case 0 -> server.act(input, client);
            case 1 -> client.act(input, server);
            case 2 -> client.connect(input.oneIn(3) ? PortSpace.UDP : PortSpace.TCP, server.address(), !input.oneIn(3));
            case 3 ->
                recorded.livelockGuard.pass(
                        input.oneOf(5_000, 20_000, 110_000_000, 600_000_000, 11_000_000_000L, 61_000_000_000L));
            case 4 -> recorded.simulation.partition(server.host.device, client.host.device);
            default ->
                forge(input.pickRecent(recorded.sent.stream()
                        .filter(packet -> packet.kind() == WirePacket.Kind.CONNECTION)
                        .toList()));
        }
    }

    private void forge(WirePacket seen) {
        ByteBuffer bytes = ByteBuffer.allocate(seen.bytes().limit()).put(seen.bytes());
        boolean back = input.oneIn(3);
        if (back) {
            int localId = bytes.getInt(LOCAL_ID);
            bytes.putInt(LOCAL_ID, bytes.getInt(REMOTE_ID)).putInt(REMOTE_ID, localId);
        }
        for (int edits = input.below(4) + (back ? 1 : 0); edits > 0; edits--) {
            edit(bytes);
        }
        int length = bytes.capacity() + (input.oneIn(32) ? 4 * (input.below(70) - 66) : 0);
        Application to = seen.destination().equals(server.host.device.gid()) == back ? client : server;
        Application from = to.equals(server) ? client : server;
        recorded.forge(from.host.device, to.host.device, Arrays.copyOf(bytes.array(), length));
        recorded.livelockGuard.pass(input.oneOf(5_000, 0, 20_000));
    }

    private void edit(ByteBuffer bytes) {
        long[] known = LongStream.concat(
                        // Reasons to reject, among them the wrong MTU.
                        LongStream.of(4, 8, 10, 26, 28),
                        Stream.of(server, client)
                                .flatMap(application -> application.host.queuePairs.stream())
                                .mapToLong(qp -> (long) qp.number() << Byte.SIZE))
                .toArray();
        switch (input.below(8)) {
            case 0, 1 -> bytes.putChar(ATTRIBUTE, (char) (FIRST_ATTRIBUTE + input.below(ATTRIBUTES)));
            case 2 -> {
                ByteBuffer other = input.pickRecent(recorded.sent).bytes();
                if (other.limit() > REMOTE_ID + Integer.BYTES) {
                    bytes.putInt((int) input.oneOf(LOCAL_ID, REMOTE_ID), other.getInt(LOCAL_ID) + input.below(2));
                }
            }
            case 3, 4 -> input.edit(bytes, LOCAL_ID + 8, 8, known);
            case 5, 6 -> input.edit(bytes, LOCAL_ID, 96, known);
            default -> input.edit(bytes, 0, bytes.capacity(), known);
        }
    }
}
