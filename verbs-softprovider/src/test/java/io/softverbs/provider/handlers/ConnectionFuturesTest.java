package io.softverbs.provider.handlers;

import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static io.softverbs.provider.testing.Expect.assertSays;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.Listener;
import io.softverbs.api.cm.LocalConnection;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.sim.Simulation;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnSimulation;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;

/** Connecting, accepting and disconnecting without blocking. Both ends are on the test's thread. */
class ConnectionFuturesTest {
    private static Connection withQueuePair(Device device, Connection connection) {
        connection.createQueuePair(
                device.allocateProtectionDomain(), QueuePairConfig.reliable(device.createCompletionQueue(8)));
        return connection;
    }

    private static Connection client(Rig rig) {
        return withQueuePair(rig.first(), Connection.create(rig.first()));
    }

    private static ConnectionParameters saying(int value) {
        return new ConnectionParameters().privateData(new byte[] {(byte) value});
    }

    private static void assertFails(Errno errno, CompletableFuture<?> future) {
        Throwable cause = assertThrows(ExecutionException.class, future::get).getCause();
        assertEquals(errno, ((VerbsException) cause).errno(), cause::toString);
    }

    @OnEachTransport
    void oneThreadConnectsAndDisconnectsBothEnds(Rig rig) throws Exception {
        Listener listener = Listener.open(rig.second(), 0);
        Connection client = client(rig);
        CompletableFuture<Connection> connected = client.connectAsync(listener.address(), saying(1));
        Connection server = withQueuePair(rig.second(), listener.awaitRequest());
        assertRefused(Errno.ENOTCONN, client::whenDisconnected);
        CompletableFuture<Connection> accepted = server.acceptAsync(saying(2));
        assertSame(client, connected.thenApply(same -> same).join());
        assertSame(server, accepted.get());
        assertEquals(1, server.remoteParameters().privateData()[0]);
        assertEquals(2, client.remoteParameters().privateData()[0]);
        assertEquals(QueuePairState.RTS, client.queuePair().state());

        assertTrue(server.whenDisconnected().cancel(true));
        CompletableFuture<Connection> ended = server.whenDisconnected();
        assertThrows(TimeoutException.class, () -> ended.get(1, TimeUnit.MILLISECONDS));
        assertFalse(client.awaitDisconnect(Duration.ofMillis(1)));
        client.disconnect();
        assertSame(server, ended.get());
        assertEquals(QueuePairState.ERR, server.queuePair().state());
        assertTrue(client.awaitDisconnect(Expect.PATIENCE));
        assertTrue(client.whenDisconnected().isDone());
    }

    @OnEachTransport
    void aFutureFailsAsTheBlockingCallWould(Rig rig) throws Exception {
        Listener listener = Listener.open(rig.second(), 0);
        ServiceAddress address = listener.address();
        Connection rejected = client(rig);
        CompletableFuture<Connection> outcome = rejected.connectAsync(address);
        try (Connection request = listener.awaitRequest()) {
            request.reject(new byte[] {7});
        }
        assertFails(Errno.ECONNREFUSED, outcome);
        assertEquals(7, rejected.remoteParameters().privateData()[0]);
        assertRefused(Errno.EINVAL, () -> rejected.connectAsync(address), "out of order");
        assertRefused(Errno.EINVAL, () -> Connection.create(rig.first()).connectAsync(address));
        assertFails(
                Errno.EINVAL, client(rig).connectAsync(address, new ConnectionParameters().privateData(new byte[999])));
        listener.close();
        assertFails(Errno.ECONNREFUSED, client(rig).connectAsync(address));
    }

    @OnEachTransport
    void closingOrAFailedDeviceEndsAWaitingFuture(Rig rig) throws Exception {
        Listener listener = Listener.open(rig.second(), 0);
        Connection client = client(rig);
        CompletableFuture<Connection> abandoned = client.connectAsync(listener.address());
        client.close();
        assertFails(Errno.ENOENT, abandoned);
        CompletableFuture<Connection> doomed = client(rig).connectAsync(listener.address());
        SoftDevice.of(rig.first()).kill();
        assertFails(Errno.ENODEV, doomed);
    }

    @OnEachTransport
    void aRequestWhoseHandlerThrowsIsRejectedAndTheListenerCarriesOn(Rig rig) {
        ManualLoop loop = new ManualLoop();
        Listener listener = Listener.open(rig.second(), 0);
        listener.onRequest(loop, request -> {
            assertEquals(1, request.remoteParameters().privateData()[0], "the password");
            assertFalse(withQueuePair(rig.second(), request).acceptAsync().isCompletedExceptionally());
        });
        CompletableFuture<Connection> first = client(rig).connectAsync(listener.address(), saying(0));
        CompletableFuture<Connection> second = client(rig).connectAsync(listener.address(), saying(1));
        loop.runUntil(rig, "both outcomes", () -> first.isDone() && second.isDone());
        assertFails(Errno.ECONNREFUSED, first);
        assertEquals(QueuePairState.RTS, second.join().queuePair().state());
        assertSays(loop.uncaught.toString(), "the password");
    }

    @OnSimulation
    void waitingForAFutureTakesVirtualTimeAndSeesADeadlock(Rig rig) throws Exception {
        Listener listener = Listener.open(rig.second(), 0);
        rig.simulation().partition(rig.first(), rig.second());
        CompletableFuture<Connection> lost = client(rig).connectAsync(listener.address());
        assertThrows(TimeoutException.class, () -> lost.get(5, TimeUnit.SECONDS));
        assertEquals(5, rig.simulation().now().toSeconds());
        assertFails(Errno.ETIMEDOUT, lost);

        rig.simulation().heal();
        CompletableFuture<Connection> connected = client(rig).connectAsync(listener.address());
        Connection server = withQueuePair(rig.second(), listener.awaitRequest());
        server.accept();
        assertRefused(Errno.EDEADLK, connected.join().whenDisconnected()::join);
        server.close();
        assertSame(server, server.whenDisconnected().join());
    }

    @OnEachTransport(TransportKind.IWARP)
    void aLocalConnectionLeavesNothingOpenWhenItClosesOrIsRefused(Rig rig) {
        End a = rig.end(rig.first(), RC);
        End b = rig.end(rig.second(), RC);
        End c = rig.end(rig.first(), RC);
        List<List<AutoCloseable>> before =
                List.of(a.soft().openObjects(), b.soft().openObjects());
        LocalConnection connection = LocalConnection.open(a.qp, b.qp);
        a.post(a.read(1, b.memory, 8));
        a.sent(1);
        assertThrows(VerbsException.class, () -> LocalConnection.open(c.qp, b.qp));
        assertThrows(VerbsException.class, () -> LocalConnection.open(b.qp, c.qp));
        connection.close();
        b.awaitState(QueuePairState.ERR);
        assertEquals(before, List.of(a.soft().openObjects(), b.soft().openObjects()));
    }

    @Test
    void aLocalConnectionJoinsSimulatedIwarpDevices() {
        try (Simulation simulation = new Simulation(1);
                Rig rig = new Rig(TransportKind.SIMULATED)) {
            End a = rig.end(simulation.open("iwarp"), RC);
            End b = rig.end(simulation.open("iwarp"), RC);
            LocalConnection.open(a.qp, b.qp);
            byte[] data = b.fill(0, 100);
            a.run(a.read(1, b.memory, 100));
            Expect.assertHolds(a.memory, 0, data);
        }
    }
}
