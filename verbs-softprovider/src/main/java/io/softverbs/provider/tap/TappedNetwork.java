package io.softverbs.provider.tap;

import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.link.ByteStream;
import io.softverbs.provider.link.LinkTraits;
import io.softverbs.provider.link.StreamNetwork;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Shows the MPA frames of a network's streams. A stream that starts while there is no observer is left as it is. */
public final class TappedNetwork implements StreamNetwork {
    private final Engine engine;
    private final StreamNetwork network;
    private final PacketObservers observers;
    private final Set<List<InetSocketAddress>> ownEnds = new HashSet<>();

    public TappedNetwork(Engine engine, StreamNetwork network, PacketObservers observers) {
        this.engine = engine;
        this.network = network;
        this.observers = observers;
    }

    @Override
    public LinkTraits traits() {
        return network.traits();
    }

    @Override
    public InetAddress address() {
        return network.address();
    }

    @Override
    public int maxSegmentBytes() {
        return network.maxSegmentBytes();
    }

    @Override
    public Listener listen(int port, int backlog, Consumer<ByteStream> acceptor) {
        return network.listen(port, backlog, stream -> acceptor.accept(tap(stream)));
    }

    @Override
    public ByteStream connect(int localPort, InetSocketAddress remote) {
        return tap(network.connect(localPort, remote));
    }

    @Override
    public void close() {
        network.close();
    }

    private ByteStream tap(ByteStream stream) {
        return observers.isEmpty() ? stream : new TappedStream(stream);
    }

    private final class TappedStream implements ByteStream {
        private final ByteStream stream;
        private List<InetSocketAddress> ends = List.of();
        private @Nullable MpaFramer sent;
        private @Nullable MpaFramer received;
        private boolean hasRead;

        TappedStream(ByteStream stream) {
            this.stream = stream;
        }

        @Override
        public long read(ByteBuffer[] targets, int count) throws IOException {
            int[] starts = positions(targets, count);
            long read = stream.read(targets, count);
            if (read > 0 && !hasRead) {
                hasRead = true;
                // What the device sends to itself was shown as it left.
                if (!ownEnds.contains(List.of(remoteAddress(), localAddress()))) {
                    received = new MpaFramer(engine, observers, remoteAddress(), localAddress(), false);
                }
            }
            if (received != null) {
                feed(received, targets, starts);
            }
            return read;
        }

        @Override
        public long write(ByteBuffer[] sources, int count) throws IOException {
            int[] starts = positions(sources, count);
            long written = stream.write(sources, count);
            if (written > 0 && sent == null) {
                ends = List.of(localAddress(), remoteAddress());
                ownEnds.add(ends);
                sent = new MpaFramer(engine, observers, localAddress(), remoteAddress(), true);
            }
            if (sent != null) {
                feed(sent, sources, starts);
            }
            return written;
        }

        private static int[] positions(ByteBuffer[] buffers, int count) {
            int[] positions = new int[count];
            for (int i = 0; i < count; i++) {
                positions[i] = buffers[i].position();
            }
            return positions;
        }

        private static void feed(MpaFramer framer, ByteBuffer[] buffers, int[] starts) {
            for (int i = 0; i < starts.length; i++) {
                framer.feed(buffers[i], starts[i], buffers[i].position());
            }
        }

        @Override
        public void start(Handler handler) {
            stream.start(handler);
        }

        @Override
        public InetSocketAddress localAddress() {
            return stream.localAddress();
        }

        @Override
        public InetSocketAddress remoteAddress() {
            return stream.remoteAddress();
        }

        @Override
        public void setReading(boolean reading) {
            stream.setReading(reading);
        }

        @Override
        public void setTrafficClass(int trafficClass) {
            stream.setTrafficClass(trafficClass);
        }

        @Override
        public void close() {
            ownEnds.remove(ends);
            stream.close();
        }
    }
}
