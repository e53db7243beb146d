package io.softverbs.provider.fuzz;

import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.link.StreamNetwork;
import io.softverbs.provider.sim.BareTcp;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;

/**
 * Fuzzes MPA, DDP and RDMAP. The input is a script: two applications talk through a relay, which passes each frame on,
 * drops it, repeats it or changes it, cuts it anywhere, and gives it a valid CRC.
 */
public final class IwarpFuzzer {
    private static final int MAX_LEGS = 12;
    private static final int TAGGED = 0x80;
    private static final int LAST = 0x40;
    // Where a key and then an address stand in a tagged segment, a Read Request and an Atomic Request.
    private static final long[] KEY_OFFSETS = {4, 36, 28};

    private final Input input;
    private final BareTcp network;
    private final LivelockGuard livelockGuard;
    private final Application server;
    private final Application client;
    private final ServiceAddress relay;
    private final List<RelayEnd> relayEnds = new ArrayList<>();

    private IwarpFuzzer(Input input, BareTcp network) {
        this.input = input;
        this.network = network;
        livelockGuard = new LivelockGuard((stop, time) -> network.runner.runUntil(stop, time.toNanos()));
        server = open("?rfc7306=" + !input.oneIn(8));
        client = open("?rfc7306=true&crc=" + input.oneIn(3));
        server.listen(PortSpace.TCP);
        StreamNetwork host = network.addHost();
        relay = ServiceAddress.of(host.address(), Application.PORT);
        host.listen(Application.PORT, MAX_LEGS, stream -> {
            RelayEnd near = new RelayEnd(client, stream, true);
            RelayEnd far = new RelayEnd(
                    server,
                    host.connect(0, new InetSocketAddress(server.address().host(), Application.PORT)),
                    false);
            near.opposite = far;
            far.opposite = near;
            relayEnds.addAll(List.of(far, near));
        });
    }

    private Application open(String query) {
        return new Application(network.open(query), input.secret());
    }

    public static void fuzzerTestOneInput(byte[] data) {
        Input input = new Input(data);
        try (BareTcp network = new BareTcp((int) input.oneOf(65_536, 65_536, 3000, 200))) {
            new IwarpFuzzer(input, network).run();
        }
    }

    private void run() {
        // The handshake stops before the request, the reply or the first frame, or else is whole.
        int stages = (int) input.oneOf(3, 3, 3, 0, 1, 2);
        client.connect(PortSpace.TCP, relay, true);
        livelockGuard.pass(40_000);
        for (int stage = 0; stage < stages; stage++) {
            relayAll();
            server.accept(true);
            livelockGuard.pass(6_000_000);
        }
        for (Application application : List.of(server, client)) {
            application.takeEvents();
            application.post(input, application.equals(server) ? client : server);
        }
        livelockGuard.pass(40_000);
        while (input.hasMore()) {
            step();
            livelockGuard.pass(10_000);
        }
        relayEnds.forEach(RelayEnd::close);
        client.finish();
        livelockGuard.pass(1_000_000);
        server.finish();
        server.assertServes(open(""), livelockGuard);
    }

    private void relayAll() {
        for (RelayEnd relayEnd : relayEnds) {
            for (byte[] frame = relayEnd.frames.poll(); frame != null; frame = relayEnd.frames.poll()) {
                relayEnd.opposite.send(frame, 0, frame.length);
            }
        }
        livelockGuard.pass(20_000);
    }

    private void step() {
        RelayEnd relayEnd = input.pickRecent(relayEnds);
        switch (input.below(16)) {
            case 0, 1, 2 -> relayAll();
            case 3, 4 -> relayEnd.application.post(input, relayEnd.opposite.application);
            case 5 -> relayEnd.application.act(input, relayEnd.opposite.application);
            case 6 -> livelockGuard.pass(input.oneOf(6_000_000, 300_000_000, 11_000_000_000L, 61_000_000_000L));
            case 7 -> disturb(relayEnd);
            case 8, 9 -> {
                RelayEnd source = input.oneIn(2) ? relayEnd.opposite : relayEnd;
                if (!source.seen.isEmpty()) {
                    forge(input.pickRecent(source.seen), relayEnd.opposite);
                }
            }
            default -> {
                if (!relayEnd.frames.isEmpty()) {
                    forge(relayEnd.frames.remove(), relayEnd.opposite);
                }
            }
        }
    }

    private void disturb(RelayEnd relayEnd) {
        switch (input.below(6)) {
            case 0 -> relayEnd.frames.poll();
            case 1 -> relayEnd.stream.setReading(false);
            case 2 -> relayEnd.stream.setReading(true);
            case 3 -> relayEnd.close();
            case 4 -> relayEnd.application.host.memory.closeLocal();
            default -> {
                if (relayEnds.size() < MAX_LEGS) {
                    client.connect(PortSpace.TCP, relay, true);
                }
            }
        }
    }

    private void forge(byte[] original, RelayEnd to) {
        byte[] frame = original.clone();
        // The MPA request and reply start with an M, and no frame here is so long that its length does.
        boolean handshake = frame[0] == 'M';
        for (int edits = input.below(4); edits > 0; edits--) {
            frame = handshake ? editHandshake(frame) : editFrame(frame, to);
        }
        if (!handshake && !input.oneIn(16)) {
            CRC32C crc = new CRC32C();
            crc.update(frame, 0, frame.length - Integer.BYTES);
            ByteBuffer.wrap(frame).putInt(frame.length - Integer.BYTES, Integer.reverseBytes((int) crc.getValue()));
        }
        int sent = 0;
        for (int cuts = input.below(3); cuts > 0; cuts--) {
            int cut = sent + Math.floorMod(input.near(1, 20, -1, -12), frame.length - sent);
            to.send(frame, sent, cut);
            sent = cut;
            livelockGuard.pass(10_000);
            if (input.oneIn(8)) {
                disturb(to);
            }
        }
        to.send(frame, sent, frame.length);
    }

    private byte[] editHandshake(byte[] bytes) {
        ByteBuffer frame = ByteBuffer.wrap(bytes);
        if (input.oneIn(4)) {
            int body = (int) input.near(0, 4, 512) & 0x3FF;
            frame.putChar(18, (char) body);
            return Arrays.copyOf(bytes, RelayEnd.MPA_HEADER_BYTES + body);
        }
        int from = input.oneIn(8) ? 0 : 16;
        input.edit(frame, from, Math.min(24, frame.capacity()) - from, 1, 0x3FFF, 0x4001, 0x8001, 0xC001);
        return bytes;
    }

    private byte[] editFrame(byte[] bytes, RelayEnd to) {
        ByteBuffer frame = ByteBuffer.wrap(bytes);
        GuardedRegions memory = to.application.host.memory;
        switch (input.below(8)) {
            case 0 -> {
                int opcode = input.below(13);
                boolean tagged = opcode == 0 || opcode == 2;
                frame.put(2, (byte) (frame.get(2) & ~TAGGED | (tagged ? TAGGED : 0)));
                frame.put(3, (byte) (0x40 | opcode));
            }
            case 1 -> frame.put(2, (byte) (frame.get(2) ^ LAST));
            case 2 -> {
                // The lengths of each kind of header and body, and those around a full region.
                int announced = (char) input.near(
                        14, 18, 26, 30, 46, 70, 18 + GuardedRegions.INNER_BYTES, 14 + GuardedRegions.REGION_BYTES);
                frame.putChar(0, (char) announced);
                return Arrays.copyOf(bytes, Math.max(RelayEnd.MPA_HEADER_BYTES, RelayEnd.frameBytes(announced)));
            }
            case 3 -> {
                GuardedRegions.Target target = input.pick(memory.targets);
                int at = (int) input.oneOf(KEY_OFFSETS);
                long end = target.address() + target.length();
                if (at + 12 <= frame.capacity()) {
                    frame.putInt(at, target.remoteKey());
                    frame.putLong(at + 4, input.near(target.address(), end - Long.BYTES, end - frame.getChar(0) + 14));
                }
            }
            case 4 -> frame.putInt(8, input.below(5)).putInt(12, input.below(8)).putInt(16, 0);
            default -> input.edit(frame, 0, Math.min(72, frame.capacity()), memory.numbers());
        }
        return bytes;
    }
}
