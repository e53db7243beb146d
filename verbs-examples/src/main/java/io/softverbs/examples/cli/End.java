package io.softverbs.examples.cli;

import io.softverbs.api.Device;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.provider.SoftDevice;
import java.io.PrintWriter;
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
    record Meeting(CompletableFuture<ServiceAddress> server, int port, boolean paired, Duration timeout) {}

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
    public ServiceAddress listenAddress() {
        return ServiceAddress.of(device.address(), meeting.port());
    }

    /** A server calls this once it listens, which tells the user, or the client of a pair, where. */
    public void listening(ServiceAddress address) {
        if (meeting.server().complete(address) && !isPaired()) {
            err.println("waiting for a client on " + address);
        }
    }

    /** Returns where a client is to connect. In a pair this waits for {@link #listening}. */
    public ServiceAddress serverAddress() throws InterruptedException {
        try {
            return meeting.server().get();
        } catch (ExecutionException e) {
            throw Failure.of(e);
        }
    }

    /** Returns the failure for a peer that closed the connection. */
    public Failure hungUp() {
        return Failure.hangUp(peer() + " closed the connection; its own output may say why");
    }

    /** Returns the failure for a peer that sent something that this command does not understand. */
    public Failure stranger() {
        return new Failure(peer() + " speaks another protocol; run the same command at both ends");
    }

    /** Returns the failure for a peer that was silent for the whole timeout. */
    public Failure silence() {
        return new Failure("nothing came from " + peer() + " for " + timeout().toSeconds() + " s" + obstacle());
    }

    /** Returns the failure for a completion that is not a success. */
    public Failure failed(WorkCompletion completion) {
        return switch (completion.status()) {
            case WR_FLUSH_ERR -> Failure.hangUp(completion.toString());
            case RETRY_EXC_ERR -> new Failure(completion + obstacle());
            default -> new Failure(completion.toString());
        };
    }

    private String peer() {
        return client ? "the server" : "the client";
    }

    /** Returns what would keep another stack from hearing this device, as the tail of a sentence. */
    private String obstacle() {
        if (isPaired() || !Devices.isEmulated(device)) {
            return "";
        }
        if (device.queryPort().lid() != 0 && !device.address().isLoopbackAddress()) {
            return "; note that other stacks send only to UDP port 4791, and this device is " + device.name();
        }
        String limitation =
                device.extension(SoftDevice.class).map(SoftDevice::limitation).orElse("");
        return limitation.isEmpty() ? "" : "; note: " + limitation;
    }
}
