package io.softverbs.examples.rping;

import io.softverbs.api.Access;
import io.softverbs.api.AddressHandle;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.DatagramTarget;
import io.softverbs.api.cm.Listener;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.examples.cli.Devices;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;

/** The softverbs end of {@link ManagerLinuxIT}: {@code ROLE SPEC PORT [HOST]}, which is a client if it has a host. */
public final class Counterpart {
    /** The defaults of ucmatose and udaddy. */
    private static final int MESSAGES = 10;

    private static final int MESSAGE_BYTES = 100;
    private static final int GRH_BYTES = 40;

    private final Device device;
    private final int port;
    private final ServiceAddress server;
    private final ProtectionDomain pd;
    private final CompletionQueue sends;
    private final CompletionQueue receives;
    private final MemoryRegion memory;

    private Counterpart(Device device, int port, ServiceAddress server) {
        this.device = device;
        this.port = port;
        this.server = server;
        pd = device.allocateProtectionDomain();
        sends = device.createCompletionQueue(64);
        receives = device.createCompletionQueue(64);
        memory = pd.register(Devices.allocate(4096), Access.LOCAL_WRITE);
    }

    public static void main(String[] args) throws InterruptedException {
        int port = Integer.parseInt(args[2]);
        try (Device device = Verbs.open(args[1])) {
            Counterpart self = new Counterpart(device, port, args.length > 3 ? ServiceAddress.of(args[3], port) : null);
            switch (args[0]) {
                case "ucmatose" -> self.ucmatose();
                case "udaddy" -> self.udaddy();
                case "reject" -> self.reject();
                case "knock" -> self.knock();
                case "lend" -> self.lend();
                case "borrow" -> self.borrow();
                default -> throw new IllegalArgumentException(args[0]);
            }
        }
    }

    /** Returns the client's end, or the server's once a client asks, with its queue pair and its receives. */
    private Connection open(PortSpace space) throws InterruptedException {
        Connection connection;
        if (server == null) {
            Listener listener = Listener.open(device, space, ServiceAddress.of("0.0.0.0", port));
            System.out.println("waiting for a client on " + listener.address());
            connection = listener.awaitRequest();
        } else {
            connection = Connection.create(device, space);
        }
        QueuePairType type = space == PortSpace.TCP ? QueuePairType.RC : QueuePairType.UD;
        QueuePair qp = connection.createQueuePair(
                pd, QueuePairConfig.of(type).sendCq(sends).receiveCq(receives));
        for (int i = 0; i < MESSAGES; i++) {
            qp.postReceive(new ReceiveRequest().sge(memory, 0, GRH_BYTES + MESSAGE_BYTES));
        }
        return connection;
    }

    private static WorkCompletion await(CompletionQueue cq) throws InterruptedException {
        WorkCompletion[] one = WorkCompletion.array(1);
        if (cq.poll(one, Duration.ofMinutes(1)) == 0 || !one[0].isSuccess()) {
            throw new AssertionError("expected a success, but got " + one[0]);
        }
        return one[0];
    }

    private WorkCompletion receiveAll() throws InterruptedException {
        long bytes = 0;
        WorkCompletion last = null;
        for (int i = 0; i < MESSAGES; i++) {
            last = await(receives);
            bytes += last.byteLength() - (last.hasGrh() ? GRH_BYTES : 0);
        }
        System.out.println("received " + bytes + " bytes");
        return last;
    }

    private void sendAll(QueuePair qp, SendRequest request) throws InterruptedException {
        for (int i = 0; i < MESSAGES; i++) {
            qp.postSend(request.sge(memory, 2048, MESSAGE_BYTES).signaled());
        }
        for (int i = 0; i < MESSAGES; i++) {
            await(sends);
        }
    }

    /** The server sends first and disconnects. */
    private void ucmatose() throws InterruptedException {
        Connection connection = open(PortSpace.TCP);
        if (server == null) {
            connection.accept();
            sendAll(connection.queuePair(), new SendRequest().send());
            receiveAll();
            connection.disconnect();
        } else {
            connection.connect(server);
            receiveAll();
            sendAll(connection.queuePair(), new SendRequest().send());
        }
        connection.awaitDisconnect();
    }

    /** The client sends first, with its queue pair's number as the immediate. */
    private void udaddy() throws InterruptedException {
        Connection connection = open(PortSpace.UDP);
        QueuePair qp = connection.queuePair();
        SendRequest request = new SendRequest().send().immediate(qp.number());
        if (server == null) {
            connection.accept();
            WorkCompletion last = receiveAll();
            sendAll(
                    qp,
                    request.to(
                            pd.createAddressHandle(last, memory, 0),
                            last.immediate(),
                            qp.query().queueKey()));
        } else {
            connection.connect(server);
            DatagramTarget target = connection.datagramTarget();
            AddressHandle handle = pd.createAddressHandle(target.addressVector());
            sendAll(qp, request.to(handle, target.queuePairNumber(), target.queueKey()));
            receiveAll();
        }
    }

    private static String textOf(Connection connection) {
        return "'" + new String(connection.remoteParameters().privateData(), StandardCharsets.US_ASCII).trim() + "'";
    }

    private void reject() throws InterruptedException {
        Connection connection = open(PortSpace.TCP);
        System.out.println("asked " + textOf(connection));
        connection.reject("no room".getBytes(StandardCharsets.US_ASCII));
        // The device stays until the test ends it, to refuse clients of other ports.
        Thread.sleep(Long.MAX_VALUE);
    }

    private void knock() throws InterruptedException {
        Connection connection = open(PortSpace.TCP);
        try {
            connection.connect(
                    server, new ConnectionParameters().privateData("may I".getBytes(StandardCharsets.US_ASCII)));
        } catch (VerbsException e) {
            System.out.println(e.getMessage() + "; data " + textOf(connection));
        }
    }

    private void lend() throws InterruptedException {
        MemoryRegion word = pd.register(Devices.allocate(Long.BYTES), Access.LOCAL_WRITE, Access.REMOTE_ATOMIC);
        word.putLong(0, 0x0102030405060708L);
        Connection connection = open(PortSpace.TCP);
        ByteBuffer loan = ByteBuffer.allocate(16).putLong(word.address()).putInt(word.remoteKey());
        connection.accept(new ConnectionParameters().privateData(loan.array()));
        connection.awaitDisconnect();
        System.out.printf("left %016x%n", word.getLong(0));
    }

    private void borrow() throws InterruptedException {
        try (Connection connection = open(PortSpace.TCP)) {
            connection.connect(server);
            ByteBuffer loan = ByteBuffer.wrap(connection.remoteParameters().privateData());
            long address = loan.getLong();
            int key = loan.getInt();
            long first = runAtomic(connection, new SendRequest().fetchAndAdd(address, key, 0xf8));
            runAtomic(connection, new SendRequest().compareAndSwap(address, key, first + 0xf8, 0xfedcba9876543210L));
            runAtomic(connection, new SendRequest().compareAndSwap(address, key, 1, 2));
        }
    }

    private long runAtomic(Connection connection, SendRequest request) throws InterruptedException {
        connection.queuePair().postSend(request.sge(memory, 0, Long.BYTES).signaled());
        await(sends);
        System.out.printf("found %016x%n", memory.getLong(0));
        return memory.getLong(0);
    }
}
