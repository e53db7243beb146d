package io.softverbs.examples.cli;

import io.softverbs.api.Mtu;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.TransportType;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The connection on which two ends agree on things, and through which they connect their queue pairs. */
public interface Control extends AutoCloseable {
    /** How help texts describe {@code -R}. */
    String MANAGED_HELP =
            "Connect through the connection manager; implied on iwarp. Name a server whose device is not on UDP port 4791 as HOST@UDP_PORT.";

    /** Sends a message. The ends take turns, the client first. */
    void send(byte[] message) throws IOException, InterruptedException;

    /** Waits for a message of that length, for at most the end's timeout. */
    byte[] receive(int length) throws IOException, InterruptedException;

    /** Returns whether a message is waiting, without blocking, or fails if the other end has gone. */
    boolean hasMessage() throws IOException;

    /**
     * Creates an RC queue pair and connects it to the one that the other end creates with the same call.
     *
     * @param mtu the path MTU, or null for the most that both ends carry
     * @param ackTimeout the exponent of the wait for an acknowledgement
     */
    QueuePair connect(ProtectionDomain pd, QueuePairConfig config, @Nullable Mtu mtu, int ackTimeout)
            throws IOException, InterruptedException;

    /** Waits until the other end has finished too, so that this device is there to repeat a lost acknowledgement. */
    void finish() throws IOException, InterruptedException;

    @Override
    void close() throws IOException;

    /** Returns whether to go through the connection manager: if asked to, and always on iWARP. */
    static boolean isManaged(End end, boolean asked, @Nullable Mtu mtu) {
        boolean managed = asked || end.device().transport() == TransportType.IWARP;
        if (managed && mtu != null) {
            throw Failure.usage(
                    "-m does not go with the connection manager, which uses the device's MTU; on roce, set that with ?mtu="
                            + mtu.bytes());
        }
        return managed;
    }

    /** Connects to the other end, or waits for it. */
    static Control open(End end, boolean managed) throws IOException, InterruptedException {
        return managed ? ManagedControl.open(end) : TcpControl.open(end);
    }

    /** Sends a message and returns the other end's, which has the same length. */
    default byte[] swap(End end, byte[] message) throws IOException, InterruptedException {
        if (end.isClient()) {
            send(message);
            return receive(message.length);
        }
        byte[] theirs = receive(message.length);
        send(message);
        return theirs;
    }
}
