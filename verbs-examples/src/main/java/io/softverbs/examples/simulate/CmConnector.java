package io.softverbs.examples.simulate;

import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.Listener;
import io.softverbs.examples.cli.Failure;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Connects two queue pairs through the connection manager, while the rest of the run goes on in the devices. */
final class CmConnector {
    private static final Duration FIRST_PAUSE = Duration.ofMillis(1);
    // Longer than the manager's own timeout.
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(16);

    private final RunContext context;
    private final Runnable meanwhile;
    private final DeviceModel client;
    private final DeviceModel server;
    private final Listener listener;
    private final Connection active;
    private @Nullable Connection passive;
    private @Nullable CompletableFuture<Connection> accepted;

    CmConnector(RunContext context, Runnable meanwhile, DeviceModel client, DeviceModel server) {
        this.meanwhile = meanwhile;
        this.context = context;
        this.client = client;
        this.server = server;
        listener = Listener.open(server.device, 0);
        active = Connection.create(client.device);
    }

    /** Returns null once both ends are established, or else why they are not. */
    @Nullable
    String run(QueuePairConfig ofClient, QueuePairConfig ofServer) {
        listener.onRequest(Runnable::run, request -> {
            listener.close();
            passive = request;
            request.createQueuePair(server.pd, ofServer);
            accepted = request.acceptAsync();
        });
        int depth = context.between(1, 6);
        active.createQueuePair(client.pd, ofClient);
        ConnectionParameters offer = new ConnectionParameters()
                .initiatorDepth(depth)
                .responderResources(depth)
                .ackTimeout(context.between(10, 12));
        String failure = await(active.connectAsync(listener.address(), offer));
        return failure != null ? failure : await(Objects.requireNonNull(accepted));
    }

    /** Returns null if the future succeeds, or else why it has not. */
    private @Nullable String await(CompletableFuture<Connection> outcome) {
        for (Duration pause = FIRST_PAUSE; pause.compareTo(LONGEST_PAUSE) < 0; pause = pause.multipliedBy(2)) {
            try {
                outcome.get(pause.toNanos(), TimeUnit.NANOSECONDS);
                return null;
            } catch (TimeoutException e) {
                meanwhile.run();
            } catch (ExecutionException e) {
                return String.valueOf(e.getCause());
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw Failure.of(e);
            }
        }
        return "the connection manager gave no outcome";
    }

    QueuePair active() {
        return active.queuePair();
    }

    QueuePair passive() {
        return Objects.requireNonNull(passive).queuePair();
    }

    void close() {
        listener.close();
        active.close();
        if (passive != null) {
            passive.close();
        }
    }
}
