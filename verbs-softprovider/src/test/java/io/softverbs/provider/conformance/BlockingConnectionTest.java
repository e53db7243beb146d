package io.softverbs.provider.conformance;

import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.Errno.EADDRINUSE;
import static io.softverbs.api.Errno.ECONNREFUSED;
import static io.softverbs.api.Errno.EHOSTUNREACH;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.ENODEV;
import static io.softverbs.api.Errno.ENOENT;
import static io.softverbs.api.Errno.ENOTCONN;
import static io.softverbs.api.Errno.ETIMEDOUT;
import static io.softverbs.provider.testing.Expect.PATIENCE;
import static io.softverbs.provider.testing.Expect.assertFailure;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.pattern;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.Listener;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.testing.Adapter;
import io.softverbs.provider.testing.CmPeer;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnRealTransports;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The blocking form, whose two ends need a thread each and so a real clock. */
class BlockingConnectionTest {
    private final ExecutorService threads = Executors.newCachedThreadPool();

    @AfterEach
    void stopThreads() {
        threads.shutdownNow();
    }

    private static Connection equip(CmPeer party, Connection connection) {
        connection.createQueuePair(party.pd, QueuePairConfig.reliable(party.cq));
        return connection;
    }

    @OnRealTransports
    @Row("CM-20")
    void eachCallWaitsForItsOutcome(Rig rig) throws Exception {
        assertServes(rig, rig.second().address().getHostAddress());
    }

    @OnRealTransports
    @Row("MISTAKE-5")
    void aServerBoundToLocalhostIsReachedByThatName(Rig rig) throws Exception {
        Adapter.lacks("a device on the loopback address");
        assertServes(rig, "127.0.0.1", "localhost");
    }

    private void assertServes(Rig rig, String... hosts) throws Exception {
        CmPeer client = new CmPeer(rig.first());
        CmPeer server = new CmPeer(rig.second());
        for (String host : hosts) {
            try (Listener listener = Listener.open(server.device, PortSpace.TCP, ServiceAddress.of(host, 0));
                    Connection connection = equip(client, Connection.create(client.device))) {
                Future<byte[]> greeting = threads.submit(() -> serveOne(server, listener));
                ServiceAddress address = listener.address();
                connection.connect(
                        ServiceAddress.of(host, address.port()).withLid(address.lid()),
                        new ConnectionParameters().privateData(pattern(1, 56)));
                CmPeer.assertPrivateData(pattern(2, 9), connection.remoteParameters());
                assertFalse(connection.awaitDisconnect(Duration.ZERO));
                assertRefused(ENOTCONN, connection::datagramTarget, "UDP");
                connection.disconnect();
                assertTrue(connection.awaitDisconnect(PATIENCE));
                connection.awaitDisconnect();
                assertArrayEquals(pattern(1, 56), greeting.get());
                assertFailure(server.cq, 7, WR_FLUSH_ERR);
            }
        }
    }

    private static byte[] serveOne(CmPeer server, Listener listener) throws InterruptedException {
        Connection connection = equip(server, listener.awaitRequest());
        connection.queuePair().postReceive(new ReceiveRequest().id(7));
        connection.accept(new ConnectionParameters().privateData(pattern(2, 9)));
        connection.awaitDisconnect();
        return connection.remoteParameters().privateData();
    }

    @OnRealTransports
    @Row("CM-20")
    void aRejectionIsEconnrefusedAndKeepsItsPrivateData(Rig rig) throws Exception {
        CmPeer client = new CmPeer(rig.first());
        Listener listener = Listener.open(rig.second(), 0);
        Future<Connection> request = threads.submit(() -> {
            Connection connection = listener.awaitRequest(PATIENCE);
            connection.reject(pattern(3, 12));
            return connection;
        });
        Connection connection = equip(client, Connection.create(client.device));
        assertRefused(ECONNREFUSED, () -> connection.connect(listener.address()), "rejected", listener.address());
        CmPeer.assertPrivateData(pattern(3, 12), connection.remoteParameters());
        assertRefused(ENOTCONN, connection::awaitDisconnect, "no connection");
        assertEquals(
                connection.localAddress().host(), request.get().remoteAddress().host());
    }

    @OnEachTransport
    @Row({"CM-20", "MISTAKE-6"})
    void connectingWhereNothingListensOrAnswersFailsAndNamesTheAddress(Rig rig) throws InterruptedException {
        CmPeer client = new CmPeer(rig.first());
        Listener listener = Listener.open(rig.second(), 0);
        ServiceAddress address = listener.address();
        assertRefused(EADDRINUSE, () -> Listener.open(rig.second(), address.port()), address.port());
        assertNull(listener.awaitRequest(Duration.ZERO));
        assertRefused(EINVAL, () -> Connection.create(client.device).connect(address), "createQueuePair");

        ConnectionParameters brief = new ConnectionParameters().timeout(Duration.ofMillis(50));
        Connection ignored = equip(client, Connection.create(client.device));
        assertRefused(ETIMEDOUT, () -> ignored.connect(address, brief), "unreachable", address);
        listener.close();
        Connection refused = equip(client, Connection.create(client.device));
        assertRefused(ECONNREFUSED, () -> refused.connect(address), "rejected", "nothing listens", address);
        Connection lost = equip(client, Connection.create(client.device));
        assertRefused(EHOSTUNREACH, () -> lost.connect(ServiceAddress.of("2001:db8::1", 7)), "unreachable", "2001:db8");
    }

    @OnRealTransports
    void closingOrInterruptingEndsAWait(Rig rig) throws Exception {
        Listener listener = Listener.open(rig.first(), 0);
        Thread.currentThread().interrupt();
        assertThrows(InterruptedException.class, listener::awaitRequest);
        Future<VerbsException> first = threads.submit(() -> assertRefused(ENOENT, listener::awaitRequest, "closed"));
        Future<VerbsException> second = threads.submit(() -> assertRefused(ENOENT, listener::awaitRequest, "closed"));
        assertNull(listener.awaitRequest(Duration.ofMillis(20)));
        listener.close();
        first.get();
        second.get();

        Listener another = Listener.open(rig.first(), 0);
        Future<VerbsException> third = threads.submit(() -> assertRefused(ENOENT, another::awaitRequest, "closed"));
        assertNull(another.awaitRequest(Duration.ofMillis(20)));
        rig.first().close();
        third.get();
    }

    @OnEachTransport({TransportKind.LOOP, TransportKind.ROCE})
    @Row("CM-21")
    void aLookupBlocksUntilItHasItsTarget(Rig rig) throws Exception {
        CmPeer server = new CmPeer(rig.second());
        Listener listener = Listener.open(server.device, PortSpace.UDP, ServiceAddress.of("0.0.0.0", 0));
        Future<QueuePair> served = threads.submit(() -> {
            Connection request = listener.awaitRequest();
            request.createQueuePair(server.pd, QueuePairConfig.datagram(server.cq));
            request.accept();
            return request.queuePair();
        });
        Connection lookup = Connection.create(rig.first(), PortSpace.UDP);
        lookup.connect(listener.address());
        assertEquals(served.get().number(), lookup.datagramTarget().queuePairNumber());
        assertEquals(
                served.get().endpoint().addressVector(), lookup.datagramTarget().addressVector());
    }

    @OnRealTransports
    void everyWaitForARequestEndsOnceTheDeviceHasFailed(Rig rig) {
        try (Listener listener = Listener.open(rig.first(), 0)) {
            SoftDevice.of(rig.first()).kill();
            assertRefused(ENODEV, listener::awaitRequest, "has failed");
            assertRefused(ENODEV, () -> listener.awaitRequest(Duration.ZERO), "has failed");
            assertRefused(ENODEV, listener::awaitRequest, "has failed");
        }
    }

    @Test
    void addressesAreReadAsTheyAreWritten() {
        for (String text : List.of("127.0.0.1:7471", "10.1.2.3:1@4792", "[2001:db8:0:0:0:0:0:1]:65535@65535")) {
            assertEquals(text, ServiceAddress.parse(text).toString());
        }
        for (String text :
                List.of("", "127.0.0.1", ":7", "127.0.0.1:", "127.0.0.1:x", "127.0.0.1:7@", "::1", "a@1:7")) {
            assertRefused(EINVAL, () -> ServiceAddress.parse(text), "'" + text + "'", "HOST:PORT");
        }
        assertRefused(EINVAL, () -> ServiceAddress.parse("127.0.0.1:7@65536"), "LID is 65536");
        assertRefused(EINVAL, () -> ServiceAddress.parse("127.0.0.1:-1"), "port is -1");
    }
}
