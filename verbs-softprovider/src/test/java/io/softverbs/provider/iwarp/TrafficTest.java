package io.softverbs.provider.iwarp;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.api.cm.Listener;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.io.BufferedReader;
import java.io.File;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two devices on 127.0.0.1. */
class TrafficTest {
    private static final int MIB = 1 << 20;

    private final List<Device> devices = new ArrayList<>();
    private final Rig ends = new Rig(TransportKind.LOOP);
    private End a;
    private End b;
    private ConnectionId idOfA;

    @AfterEach
    void close() {
        devices.forEach(Device::close);
    }

    private End open(String options) {
        devices.add(Verbs.open("iwarp:127.0.0.1" + options));
        End end = ends.end(devices.get(devices.size() - 1), QueuePairType.RC);
        ListenerFixture.init(end);
        return end;
    }

    private void connect(String options) throws InterruptedException {
        a = open(options);
        b = open(options);
        Listener listener = Listener.open(b.device, 0);
        EventChannel channel = startConnecting(listener.address());
        listener.awaitRequest().accept(new ConnectionParameters().queuePairNumber(b.qp.number()));
        assertEquals(ConnectionEvent.Type.ESTABLISHED, channel.awaitEvent().type());
    }

    private EventChannel startConnecting(ServiceAddress address) throws InterruptedException {
        EventChannel channel = EventChannel.create(a.device);
        idOfA = channel.createId();
        idOfA.resolveAddress(address);
        channel.awaitEvent();
        idOfA.resolveRoute();
        channel.awaitEvent();
        idOfA.connect(new ConnectionParameters().queuePairNumber(a.qp.number()));
        return channel;
    }

    private static MemoryRegion register(End end, String kind, int length) {
        List<ByteBuffer> buffers = switch (kind) {
            case "heap" -> List.of(ByteBuffer.allocate(length));
            case "pieces" ->
                List.of(
                        ByteBuffer.allocateDirect(30_001),
                        ByteBuffer.allocate(7),
                        ByteBuffer.allocateDirect(length - 30_008));
            default -> List.of(ByteBuffer.allocateDirect(length));
        };
        return end.pd.register(buffers, Access.LOCAL_WRITE, Access.REMOTE_READ, Access.REMOTE_WRITE);
    }

    @ParameterizedTest
    @CsvSource({"'', direct", "'', heap", "'', pieces", "?crc=true, direct"})
    void messagesOfAwkwardSizesArriveWhole(String options, String kind) throws InterruptedException {
        connect(options);
        int third = 2 * MIB + 16;
        MemoryRegion local = register(a, kind, 2 * third);
        MemoryRegion remote = register(b, kind, 2 * third);
        for (int size :
                new int[] {1, 2, 3, 2047, 2048, 8191, 8192, 64_703, 64_704, 64_705, 65_536, 129_408, 2 * MIB + 1}) {
            byte[] data = Expect.pattern(size, size);
            local.put(0, data);
            int half = size / 2;
            b.qp.postReceive(new ReceiveRequest()
                    .id(size)
                    .addSge(remote, third, half)
                    .addSge(remote, third + half, size - half));
            a.post(
                    new SendRequest()
                            .write(remote.address(), remote.remoteKey())
                            .sge(local, 0, size),
                    new SendRequest().send().addSge(local, 0, size - half).addSge(local, size - half, half),
                    new SendRequest()
                            .id(size)
                            .read(remote.address(), remote.remoteKey())
                            .sge(local, third, size)
                            .signaled());
            a.sent(size);
            assertEquals(size, b.received(size).byteLength());
            byte[] thenZero = Arrays.copyOf(data, size + 1);
            Expect.assertHolds(remote, 0, thenZero);
            Expect.assertHolds(remote, third, thenZero);
            Expect.assertHolds(local, third, thenZero);
        }
    }

    @Test
    void twoPeersThatReadAndWriteHeavilyDoNotDeadlock() throws InterruptedException {
        connect("");
        int size = 4 * MIB;
        byte[] data = Expect.pattern(1, size);
        MemoryRegion ofA = a.register(3 * size);
        MemoryRegion ofB = b.register(3 * size);
        ofA.put(0, data);
        ofB.put(0, data);
        for (int id = 0; id < 24; id++) {
            a.post(transfer(id, ofA, ofB, size));
            b.post(transfer(id, ofB, ofA, size));
        }
        for (int id = 0; id < 24; id++) {
            a.sent(id);
            b.sent(id);
        }
        for (MemoryRegion region : List.of(ofA, ofB)) {
            Expect.assertHolds(region, size, data);
            Expect.assertHolds(region, 2L * size, data);
        }
    }

    /** Every fourth request is a write, and the last is a read. */
    private static SendRequest transfer(int id, MemoryRegion local, MemoryRegion remote, int size) {
        SendRequest request = new SendRequest().id(id).signaled();
        return id % 4 == 0
                ? request.write(remote.address() + 2L * size, remote.remoteKey())
                        .sge(local, 0, size)
                : request.read(remote.address(), remote.remoteKey()).sge(local, size, size);
    }

    @Test
    void whatHasCompletedArrivesThoughTheSenderDisconnectsAtOnce() throws InterruptedException {
        connect("");
        byte[] data = Expect.pattern(1, 8 * MIB);
        MemoryRegion source = a.register(data.length);
        MemoryRegion target = b.register(data.length);
        source.put(0, data);
        b.qp.postReceive(new ReceiveRequest().id(1).sge(target, 0, data.length));
        b.receive(2);
        a.post(new SendRequest().id(1).send().sge(source, 0, data.length).signaled());
        a.sent(1);
        idOfA.disconnect();
        b.received(1);
        Expect.assertHolds(target, 0, data);
        b.receiveFailed(2, CompletionStatus.WR_FLUSH_ERR, "closed the connection", "the application disconnected it");
    }

    @Test
    void aPeerInThisProcessGivesItsOwnReason() throws InterruptedException {
        connect("");
        a.post(a.request(1, 100).read(b.memory.address() + End.MEMORY_BYTES - 99, b.memory.remoteKey()));
        a.sendFailed(1, CompletionStatus.REM_ACCESS_ERR, "1 byte past the end");
    }

    @Test
    void immediatesAndAtomicsPassBetweenTwoDevices() throws InterruptedException {
        connect("?rfc7306=true");
        b.receive(1, 0, 0);
        a.memory.putLong(0, 40);
        a.post(a.write(1, b.memory, 8).immediate(7));
        a.sent(1);
        assertEquals(7, b.received(1).immediate());
        a.run(a.fetchAndAdd(2, b.memory, 2));
        a.run(a.request(3, 8).compareAndSwap(b.memory.address(), b.memory.remoteKey(), 42, -1));
        assertEquals(42, a.memory.getLong(0));
        assertEquals(-1, b.memory.getLong(0));
    }

    @Test
    void killingThePeersProcessCompletesEveryRequest() throws Exception {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        String path =
                System.getProperty("java.class.path") + File.pathSeparator + System.getProperty("jdk.module.path", "");
        Process process = new ProcessBuilder(java, "-XX:TieredStopAtLevel=1", "-cp", path, Victim.class.getName())
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        try (BufferedReader output = process.inputReader()) {
            a = open("");
            EventChannel channel = startConnecting(ServiceAddress.parse(output.readLine()));
            assertEquals(ConnectionEvent.Type.ESTABLISHED, channel.awaitEvent().type());
            a.receive(1);
            assertEquals("silent", output.readLine());
            a.post(a.request(2, 8).read(0, 0), a.send(3, 8));
            process.destroyForcibly();
            a.sendFailed(2, CompletionStatus.WR_FLUSH_ERR, "the peer at 127.0.0.1");
            a.sendFailed(3, CompletionStatus.WR_FLUSH_ERR);
            a.receiveFailed(1, CompletionStatus.WR_FLUSH_ERR);
            assertEquals(ConnectionEvent.Type.DISCONNECTED, channel.awaitEvent().type());
        } finally {
            process.destroyForcibly();
        }
    }

    /** Accepts one connection, stops reading it, and waits to be killed. */
    static final class Victim {
        private Victim() {}

        public static void main(String[] arguments) throws Exception {
            try (Device device = Verbs.open("iwarp:127.0.0.1")) {
                Listener listener = Listener.open(device, 0);
                System.out.println(listener.address());
                io.softverbs.api.cm.Connection connection = listener.awaitRequest();
                connection.createQueuePair(
                        device.allocateProtectionDomain(), QueuePairConfig.reliable(device.createCompletionQueue(8)));
                connection.accept();
                SoftDevice.of(device).setPortActive(false);
                System.out.println("silent");
                System.in.readAllBytes();
            }
        }
    }
}
