package io.softverbs.examples.example;

import static io.softverbs.examples.example.ExampleDevices.bytes;
import static io.softverbs.examples.example.ExampleDevices.check;
import static io.softverbs.examples.example.ExampleDevices.text;

import io.softverbs.api.Access;
import io.softverbs.api.Errno;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.examples.cli.Failure;
import io.softverbs.examples.example.ExampleDevices.Node;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;

/** The connection manager: a client that blocks, and a server that serves every client from one loop of events. */
final class ConnectExample implements Example {
    private static final Duration PATIENCE = Duration.ofSeconds(20);

    @Override
    public void run(ExampleDevices devices) throws InterruptedException {
        Node server = devices.node();
        Node client = devices.node();
        EventChannel channel = EventChannel.create(server.device());
        ConnectionId listener = channel.createId();
        listener.bind(0);
        listener.listen(16);
        ServiceAddress address = listener.localAddress();
        devices.say("the server listens on %s", address);

        MemoryRegion inbox = server.register(64, Access.LOCAL_WRITE);
        Future<List<ConnectionEvent.Type>> serving =
                ExampleDevices.start("server", () -> serve(channel, server, inbox));

        knockInVain(devices, client, address);
        greet(devices, client, address);
        WorkCompletion received = server.awaitSuccess();
        String greeting = text(inbox, 0, received.byteLength());
        devices.say("the server received \"%s\"", greeting);
        check(greeting.equals("hello"), "the message arrived");
        List<ConnectionEvent.Type> events = ExampleDevices.join(serving);
        devices.say("the server saw %s", events);
        check(events.contains(ConnectionEvent.Type.ESTABLISHED), "the server saw the connection come up");
    }

    /** Accepts those who know the password, and returns the events up to the first disconnect. */
    private static List<ConnectionEvent.Type> serve(EventChannel channel, Node server, MemoryRegion inbox)
            throws InterruptedException {
        List<ConnectionEvent.Type> seen = new ArrayList<>();
        while (!seen.contains(ConnectionEvent.Type.DISCONNECTED)) {
            ConnectionEvent event = channel.awaitEvent(PATIENCE);
            if (event == null) {
                throw new Failure("the server heard nothing after " + seen);
            }
            seen.add(event.type());
            ConnectionId id = event.id();
            if (event.type() != ConnectionEvent.Type.CONNECT_REQUEST) {
                continue;
            }
            if (textOf(event.parameters()).equals("sesame")) {
                QueuePair qp = id.createQueuePair(server.pd(), QueuePairConfig.reliable(server.cq()));
                qp.postReceive(new ReceiveRequest().sge(inbox, 0, inbox.length()));
                id.accept(new ConnectionParameters().privateData(bytes("welcome")));
            } else {
                id.reject(bytes("wrong password"));
                id.close();
            }
        }
        return seen;
    }

    private static void knockInVain(ExampleDevices devices, Node client, ServiceAddress address)
            throws InterruptedException {
        try (Connection connection = Connection.create(client.device())) {
            connection.createQueuePair(client.pd(), QueuePairConfig.reliable(client.cq()));
            try {
                connection.connect(address);
                throw new Failure("the server accepted a client without the password");
            } catch (VerbsException e) {
                String answer = textOf(connection.remoteParameters());
                devices.say("a client without the password got %s and the answer \"%s\"", e.errno(), answer);
                check(e.errno() == Errno.ECONNREFUSED && answer.equals("wrong password"), "it was told why");
            }
        }
    }

    private static void greet(ExampleDevices devices, Node client, ServiceAddress address) throws InterruptedException {
        try (Connection connection = Connection.create(client.device())) {
            QueuePair qp = connection.createQueuePair(client.pd(), QueuePairConfig.reliable(client.cq()));
            connection.connect(address, new ConnectionParameters().privateData(bytes("sesame")));
            String answer = textOf(connection.remoteParameters());
            devices.say("a client with it got the answer \"%s\", and its queue pair is in %s", answer, qp.state());
            check(answer.equals("welcome"), "the private data of the accept arrived");

            MemoryRegion outbox = client.register(5);
            outbox.put(0, bytes("hello"));
            qp.postSend(new SendRequest().send().sge(outbox, 0, 5).signaled());
            client.awaitSuccess();
            connection.disconnect();
            connection.awaitDisconnect();
        }
    }

    /** Private data may arrive with zeros appended, which trim removes. */
    private static String textOf(ConnectionParameters parameters) {
        return new String(parameters.privateData(), StandardCharsets.US_ASCII).trim();
    }
}
