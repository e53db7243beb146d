package io.softverbs.examples.rping;

import io.softverbs.api.Access;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.SendRequest;
import io.softverbs.examples.cli.Failure;
import org.jspecify.annotations.Nullable;

/** The server of a ping: it reads the text that the client offers, and writes it into the buffer offered next. */
final class PingServer {
    private static final PingLink.Buffer GO_AHEAD = new PingLink.Buffer(0, 0, 0);

    private final PingLink link;
    private final MemoryRegion text;

    PingServer(PingLink link, int size) {
        this.link = link;
        // Some iWARP adapters place the answer to a read as they would a peer's write.
        text = link.register(size, Access.LOCAL_WRITE, Access.REMOTE_WRITE);
    }

    /** Serves one ping and returns its text, or returns null if the client has disconnected instead. */
    @Nullable
    String echo() throws InterruptedException {
        PingLink.Buffer source = link.awaitMessage();
        if (source == null) {
            return null;
        }
        if (source.size() > text.length()) {
            throw new Failure("the client's ping has " + source.size() + " bytes, but -S is " + text.length());
        }
        link.run(new SendRequest().read(source.address(), source.key()).sge(text, 0, source.size()));
        link.tell(GO_AHEAD);

        byte[] bytes = new byte[(int) source.size()];
        text.get(0, bytes);
        String read = PingLink.untilNul(bytes);
        PingLink.Buffer sink = link.expectMessage();
        long length = Math.min(read.length() + 1L, source.size());
        link.run(new SendRequest().write(sink.address(), sink.key()).sge(text, 0, length));
        link.tell(GO_AHEAD);
        return read;
    }
}
