package io.softverbs.examples.nvme;

import io.softverbs.api.CompletionChannel;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.VerbsException;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.Listener;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.examples.nvme.QueueRequest.Rejection;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** Accepts hosts' queues and hands each its completions. All of it runs on one executor of one thread, so nothing locks. */
final class NvmeTarget implements AutoCloseable {
    /** How often {@link #tick} is to be called. */
    static final Duration TICK = Duration.ofMillis(500);

    static final int MAX_QUEUES = 128;

    /** How long a new queue may take to send its Connect command. */
    static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(30);

    private final Executor loop;
    private final LimitedLog log;
    // Limited apart, so that no flood from a host can hide a failing disk.
    private final LimitedLog storeLog;
    private final Listener listener;
    private final CompletionChannel channel;
    private final Subsystem subsystem;
    // With the tick at which each was accepted.
    private final Map<HostQueue, Long> queues = new LinkedHashMap<>();
    private long ticks;

    /** Takes a port, or any free one given 0. */
    NvmeTarget(Device device, int port, String nqn, BlockStore store, Executor loop, Consumer<String> output) {
        this.loop = loop;
        log = new LimitedLog(output);
        storeLog = new LimitedLog(output);
        listener = Listener.open(device, port);
        channel = device.createCompletionChannel();
        subsystem = new Subsystem(
                new DataPages(nqn, store, listener.address(), device.transport()),
                new BlockCommands(store, storeLog),
                log);
    }

    /** Begins to serve. */
    void start() {
        channel.onCompletion(loop, NvmeTarget::onCompletion);
        listener.onRequest(loop, this::onRequest);
    }

    ServiceAddress address() {
        return listener.address();
    }

    private static void onCompletion(CompletionQueue cq, WorkCompletion completion) {
        ((HostQueue) Objects.requireNonNull(cq.context())).onCompletion(completion);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // the last stage takes every outcome
    private void onRequest(Connection connection) {
        ServiceAddress host = connection.remoteAddress();
        QueueRequest request = QueueRequest.parse(connection.remoteParameters().privateData());
        Rejection fault = queues.size() < MAX_QUEUES ? request.fault() : Rejection.NO_RESOURCES;
        if (fault != null) {
            log.accept("rejected " + host + ": " + fault);
            reject(connection, fault);
            return;
        }
        HostQueue queue;
        try {
            queue = new HostQueue(request, connection, channel, subsystem, this::onClosed);
        } catch (VerbsException | OutOfMemoryError e) {
            log.accept("rejected " + host + ": " + e.getMessage());
            reject(connection, Rejection.NO_RESOURCES);
            return;
        }
        queues.put(queue, ticks);
        try {
            connection
                    .acceptAsync(new ConnectionParameters().privateData(request.acceptance()))
                    .thenCompose(Connection::whenDisconnected)
                    .whenCompleteAsync(
                            (ended, failure) -> queue.close(failure == null ? "its connection ended" : reason(failure)),
                            loop);
        } catch (VerbsException e) {
            queue.close(e.getMessage());
        }
    }

    private static String reason(Throwable failure) {
        return String.valueOf(
                Objects.requireNonNullElse(failure.getCause(), failure).getMessage());
    }

    private static void reject(Connection connection, Rejection rejection) {
        try (connection) {
            connection.reject(rejection.privateData());
        } catch (VerbsException e) {
            // The connection was closed while its queue was being undone, which has rejected it too.
        }
    }

    private void onClosed(HostQueue queue, String reason) {
        queues.remove(queue);
        log.accept(queue + " closed: " + reason);
        subsystem.onClosed(queue);
    }

    /**
     * Ends the hosts that have been silent for too long. Time is counted in ticks, not read from a clock, so that a slow
     * disk that holds up this thread does not make hosts look silent.
     */
    void tick() {
        ticks++;
        log.tick();
        storeLog.tick();
        subsystem.age(TICK.toMillis());
        for (Map.Entry<HostQueue, Long> entry : List.copyOf(queues.entrySet())) {
            if (entry.getKey().controller == null && ticks - entry.getValue() > CONNECT_TIMEOUT.dividedBy(TICK)) {
                entry.getKey().close("no Connect command succeeded in " + CONNECT_TIMEOUT.toSeconds() + " s");
            }
        }
    }

    /** Disconnects every host. Call it on the executor. */
    @Override
    public void close() {
        listener.close();
        List.copyOf(queues.keySet()).forEach(queue -> queue.close("the target is stopping"));
        channel.close();
    }
}
