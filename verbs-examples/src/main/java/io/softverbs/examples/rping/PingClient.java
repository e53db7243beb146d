package io.softverbs.examples.rping;

import io.softverbs.api.Access;
import io.softverbs.api.MemoryRegion;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** The client of a ping: it offers a text for the server to read, then a buffer for it to write the text back into. */
final class PingClient {
    private static final int FIRST_CHARACTER = 'A';
    private static final int CHARACTERS = 'z' - 'A' + 1;

    private final PingLink link;
    private final MemoryRegion source;
    private final MemoryRegion sink;

    PingClient(PingLink link, int size) {
        this.link = link;
        source = link.register(size, Access.REMOTE_READ);
        sink = link.register(size, Access.LOCAL_WRITE, Access.REMOTE_WRITE);
    }

    /** Returns the text of a ping: its number, then characters in turn, then NUL. */
    static byte[] text(int ping, int size) {
        byte[] label = ("rdma-ping-" + ping + ": ").getBytes(StandardCharsets.US_ASCII);
        byte[] text = Arrays.copyOf(label, size);
        for (int i = label.length; i < size - 1; i++) {
            text[i] = (byte) (FIRST_CHARACTER + (ping % CHARACTERS + i - label.length) % CHARACTERS);
        }
        return text;
    }

    /** Returns the bytes that the server writes back for a text. */
    byte[] bounce(byte[] text) throws InterruptedException {
        source.put(0, text);
        link.tell(PingLink.Buffer.of(source));
        link.expectMessage();
        link.tell(PingLink.Buffer.of(sink));
        link.expectMessage();
        byte[] echo = new byte[text.length];
        sink.get(0, echo);
        return echo;
    }
}
