package io.softverbs.examples.cli;

import io.softverbs.api.Device;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** One end of a two-ended command: its device, its role, and how it finds or is found by the other end. */
public final class End {
    private final Device device;
    private final boolean client;
    private final Meeting meeting;
    private final PrintWriter out;
    private final PrintWriter err;

    /**
     * Where the two ends meet.
     *
     * @param server where the server listens; in a pair that is known only once it does
     * @param port the port that the server is to ask for
     * @param paired whether both ends are in this process
     * @param timeout how long the other end may be silent
     */
    record Meeting(CompletableFuture<InetSocketAddress> server, int port, boolean paired, Duration timeout) {}

    End(Device device, boolean client, Meeting meeting, PrintWriter out, PrintWriter err) {
        this.device = device;
        this.client = client;
        this.meeting = meeting;
        this.out = out;
        this.err = err;
    }

    /** Returns the device, which is closed when the command ends. */
    public Device device() {
        return device;
    }

    /** Returns whether this end connects, rather than listens. */
    public boolean isClient() {
        return client;
    }

    /** Returns whether the other end is in this process. */
    public boolean isPaired() {
        return meeting.paired();
    }

    /** Returns how long the other end may be silent before the command gives up. */
    public Duration timeout() {
        return meeting.timeout();
    }

    /** Returns where results go. In a pair only the client's are shown. */
    public PrintWriter out() {
        return out;
    }

    /** Returns where progress and hints go. */
    public PrintWriter err() {
        return err;
    }

    /** Returns where a server is to listen: its device's address, and a port that may be 0 for any. */
    public InetSocketAddress listenAddress() {
        return new InetSocketAddress(device.gid().toInetAddress(), meeting.port());
    }

    /** A server calls this once it listens, which tells the user, or the client of a pair, the port. */
    public void listening(int port) {
        InetSocketAddress address = new InetSocketAddress(listenAddress().getAddress(), port);
        if (meeting.server().complete(address) && !isPaired()) {
            err.println("waiting for a client on " + Devices.literal(address));
        }
    }

    /** Returns where a client is to connect. In a pair this waits for {@link #listening}. */
    public InetSocketAddress serverAddress() throws InterruptedException {
        try {
            return meeting.server().get();
        } catch (ExecutionException e) {
            throw Failure.of(e);
        }
    }
}
