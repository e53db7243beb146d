package io.softverbs.api.cm;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Subscription;
import io.softverbs.api.VerbsException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Where ids of one device report what happens to them, in order ({@code rdma_event_channel}). */
public interface EventChannel extends AutoCloseable {
    /** The {@linkplain Device#extension extension} by which a provider offers a connection manager. */
    interface Factory {
        /** Creates a channel on the device. */
        EventChannel createEventChannel();
    }

    /** Creates a channel, or throws EOPNOTSUPP if the device has no manager ({@code rdma_create_event_channel}). */
    static EventChannel create(Device device) {
        Optional<Factory> factory = device.extension(Factory.class);
        if (factory.isEmpty()) {
            throw new VerbsException(Errno.EOPNOTSUPP, device.name() + " has no connection manager");
        }
        return factory.get().createEventChannel();
    }

    /** Creates an id for an RC connection or a listener ({@code rdma_create_id} with RDMA_PS_TCP). */
    default ConnectionId createId() {
        return createId(PortSpace.TCP);
    }

    /** Creates an id ({@code rdma_create_id}). It belongs to the channel's device from the start. */
    ConnectionId createId(PortSpace portSpace);

    /** Waits for an event ({@code rdma_get_cm_event}). It needs no acknowledgement. */
    ConnectionEvent awaitEvent() throws InterruptedException;

    /** As {@link #awaitEvent()}, but returns null once the timeout has passed. */
    @Nullable
    ConnectionEvent awaitEvent(Duration timeout) throws InterruptedException;

    /**
     * Gives every event to a handler, by the rules of {@link Subscription}, instead of {@link #awaitEvent}.
     *
     * @throws VerbsException EBUSY if the channel has a handler already
     */
    default Subscription onEvent(Executor executor, Consumer<? super ConnectionEvent> handler) {
        throw new VerbsException(Errno.EOPNOTSUPP, "the provider of " + this + " does not implement onEvent");
    }

    /** Frees the channel, or throws EBUSY while it has ids ({@code rdma_destroy_event_channel}). */
    @Override
    void close();
}
