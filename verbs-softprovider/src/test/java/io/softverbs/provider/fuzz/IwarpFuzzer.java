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
    private final Pace pace;
    private final Application server;
    private final Application client;
    private final ServiceAddress relay;
    private final List<Leg> legs = new ArrayList<>();

    private IwarpFuzzer(Input input, BareTcp network) {
        this.input = input;
        this.network = network;
        pace = new Pace((stop, time) -> network.engine.runUntil(stop, time.toNanos()));
        server = open("?rfc7306=" + !input.oneIn(8));
        client = open("?rfc7306=true&crc=" + input.oneIn(3));
        server.listen(PortSpace.TCP);
        StreamNetwork host = network.addHost();
        relay = ServiceAddress.of(host.address(), Application.PORT);
        host.listen(Application.PORT, MAX_LEGS, stream -> {
            Leg near = new Leg(client, stream, true);
            Leg far = new Leg(
                    server,
                    host.connect(0, new InetSocketAddress(server.address().host(), Application.PORT)),
                    false);
            near.opposite = far;
            far.opposite = near;
            legs.addAll(List.of(far, near));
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
        pace.pass(40_000);
        for (int stage = 0; stage < stages; stage++) {
            relayAll();
            server.accept(true);
            pace.pass(6_000_000);
        }
        for (Application application : List.of(server, client)) {
            application.takeEvents();
            application.post(input, application.equals(server) ? client : server);
        }
        pace.pass(40_000);
        while (input.hasMore()) {
            step();
            pace.pass(10_000);
        }
        legs.forEach(Leg::close);
        client.finish();
        pace.pass(1_000_000);
        server.finish();
        server.assertServes(open(""), pace);
    }

    private void relayAll() {
        for (Leg leg : legs) {
            for (byte[] frame = leg.frames.poll(); frame != null; frame = leg.frames.poll()) {
                leg.opposite.send(frame, 0, frame.length);
            }
        }
        pace.pass(20_000);
    }

    private void step() {
        Leg leg = input.pickRecent(legs);
        switch (input.below(16)) {
            case 0, 1, 2 -> relayAll();
            case 3, 4 -> leg.application.post(input, leg.opposite.application);
            case 5 -> leg.application.act(input, leg.opposite.application);
            case 6 -> pace.pass(input.oneOf(6_000_000, 300_000_000, 11_000_000_000L, 61_000_000_000L));
            case 7 -> disturb(leg);
            case 8, 9 -> {
                Leg source = input.oneIn(2) ? leg.opposite : leg;
                if (!source.seen.isEmpty()) {
                    forge(input.pickRecent(source.seen), leg.opposite);
                }
            }
            default -> {
                if (!leg.frames.isEmpty()) {
                    forge(leg.frames.remove(), leg.opposite);
                }
            }
        }
    }

    private void disturb(Leg leg) {
        switch (input.below(6)) {
            case 0 -> leg.frames.poll();
            case 1 -> leg.stream.setReading(false);
            case 2 -> leg.stream.setReading(true);
            case 3 -> leg.close();
            case 4 -> leg.application.host.arena.closeLocal();
            default -> {
                if (legs.size() < MAX_LEGS) {
                    client.connect(PortSpace.TCP, relay, true);
                }
            }
        }
    }

    private void forge(byte[] original, Leg to) {
        byte[] frame = original.clone();
        // No frame of these applications is so long that its length starts with an M.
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
            pace.pass(10_000);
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
            return Arrays.copyOf(bytes, Leg.MPA_HEADER_BYTES + body);
        }
        int from = input.oneIn(8) ? 0 : 16;
        input.edit(frame, from, Math.min(24, frame.capacity()) - from, 1, 0x3FFF, 0x4001, 0x8001, 0xC001);
        return bytes;
    }

    private byte[] editFrame(byte[] bytes, Leg to) {
        ByteBuffer frame = ByteBuffer.wrap(bytes);
        Arena arena = to.application.host.arena;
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
                int announced =
                        (char) input.near(14, 18, 26, 30, 46, 70, 18 + Arena.INNER_BYTES, 14 + Arena.REGION_BYTES);
                frame.putChar(0, (char) announced);
                return Arrays.copyOf(bytes, Math.max(Leg.MPA_HEADER_BYTES, Leg.frameBytes(announced)));
            }
            case 3 -> {
                Arena.Target target = input.pick(arena.targets);
                int at = (int) input.oneOf(KEY_OFFSETS);
                long end = target.address() + target.length();
                if (at + 12 <= frame.capacity()) {
                    frame.putInt(at, target.remoteKey());
                    frame.putLong(at + 4, input.near(target.address(), end - Long.BYTES, end - frame.getChar(0) + 14));
                }
            }
            case 4 -> frame.putInt(8, input.below(5)).putInt(12, input.below(8)).putInt(16, 0);
            default -> input.edit(frame, 0, Math.min(72, frame.capacity()), arena.numbers());
        }
        return bytes;
    }
}
