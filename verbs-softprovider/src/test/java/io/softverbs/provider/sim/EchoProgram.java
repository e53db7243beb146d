package io.softverbs.provider.sim;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.Listener;
import io.softverbs.api.cm.ServiceAddress;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Objects;
import java.util.zip.CRC32C;

/** An ordinary blocking server and client, which know nothing of simulations. */
public final class EchoProgram {
    private final Connection connection;
    private final CompletionQueue cq;
    private final MemoryRegion memory;
    private final QueuePair qp;

    private EchoProgram(Device device, Connection connection) {
        this.connection = connection;
        ProtectionDomain pd = device.allocateProtectionDomain();
        cq = device.createCompletionQueue(16);
        memory = pd.register(ByteBuffer.allocate(16), Access.LOCAL_WRITE);
        qp = connection.createQueuePair(pd, QueuePairConfig.reliable(cq));
        expect();
    }

    private void expect() {
        qp.postReceive(new ReceiveRequest().id(1).sge(memory, 0, 8));
    }

    private void send(long value) {
        memory.putLong(8, value);
        qp.postSend(new SendRequest().id(2).send().sge(memory, 8, 8));
    }

    private long receive() throws InterruptedException {
        Objects.requireNonNull(cq.awaitCompletion(Duration.ofSeconds(30)), "no message came")
                .orThrow();
        long value = memory.getLong(0);
        expect();
        return value;
    }

    /** Answers each of that many numbers with the next one. */
    static void serve(Device device, Listener listener, int rounds) throws InterruptedException {
        EchoProgram server = new EchoProgram(device, listener.awaitRequest());
        server.connection.accept();
        for (int i = 0; i < rounds; i++) {
            server.send(server.receive() + 1);
        }
        server.connection.awaitDisconnect(Duration.ofSeconds(1));
    }

    /** Has the server count from 0, and returns how far it got. */
    static long count(Device device, ServiceAddress address, int rounds) throws InterruptedException {
        EchoProgram client = new EchoProgram(device, Connection.create(device));
        client.connection.connect(address);
        long value = 0;
        for (int i = 0; i < rounds; i++) {
            client.send(value);
            value = client.receive();
        }
        client.connection.disconnect();
        return value;
    }

    /** Runs both ends for 20 round trips, and returns a checksum of the capture. */
    static String capture(String spec, long seed) throws Exception {
        ByteArrayOutputStream pcap = new ByteArrayOutputStream();
        try (Simulation sim = new Simulation(seed).loss(0.01)) {
            sim.capture(pcap);
            Device server = sim.open(spec);
            Device client = sim.open(spec);
            Listener listener = Listener.open(server, 7471);
            sim.spawn("server", () -> serve(server, listener, 20));
            sim.spawn("client", () -> {
                if (count(client, listener.address(), 20) != 20) {
                    throw new AssertionError("the server miscounted");
                }
            });
            sim.run();
        }
        CRC32C sum = new CRC32C();
        sum.update(pcap.toByteArray());
        return HexFormat.of().toHexDigits((int) sum.getValue());
    }

    /** Prints the checksum of each spec with each of 20 seeds, for a test that compares JVMs. */
    public static void main(String[] specs) throws Exception {
        for (String spec : specs) {
            for (int seed = 1; seed <= 20; seed++) {
                System.out.println(capture(spec, seed));
            }
        }
    }
}
