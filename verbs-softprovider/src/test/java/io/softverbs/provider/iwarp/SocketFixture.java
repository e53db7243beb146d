package io.softverbs.provider.iwarp;

import io.softverbs.api.Verbs;
import io.softverbs.provider.testing.Expect;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;

/** A listening device on 127.0.0.1, whose peers are plain sockets. */
final class SocketFixture extends ListenerFixture {
    private final List<Peer> peers = new ArrayList<>();

    SocketFixture(String options) {
        super(Verbs.open("iwarp:127.0.0.1" + options));
    }

    @Override
    Peer dial() {
        Peer peer = new Peer(io(() -> new Socket(
                listener.localAddress().host(), listener.localAddress().port())));
        peers.add(peer);
        return peer;
    }

    @Override
    public void close() {
        peers.forEach(Peer::reset);
        super.close();
    }

    private interface Io<T> {
        T call() throws IOException;
    }

    private static <T> T io(Io<T> call) {
        try {
            return call.call();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static final class Peer extends RawTcpPeer {
        private final Socket socket;

        Peer(Socket socket) {
            this.socket = socket;
        }

        @Override
        void send(byte[] bytes) {
            io(() -> {
                socket.setTcpNoDelay(true);
                socket.getOutputStream().write(bytes);
                return null;
            });
        }

        @Override
        byte[] read(int count) {
            return io(() -> {
                socket.setSoTimeout((int) Expect.PATIENCE.toMillis());
                return socket.getInputStream().readNBytes(count);
            });
        }

        @Override
        void finish() {
            io(() -> {
                socket.shutdownOutput();
                return null;
            });
        }

        void reset() {
            io(() -> {
                if (!socket.isClosed()) {
                    socket.setSoLinger(true, 0);
                    socket.close();
                }
                return null;
            });
        }
    }
}
