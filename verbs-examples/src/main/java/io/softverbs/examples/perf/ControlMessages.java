package io.softverbs.examples.perf;

import io.softverbs.examples.cli.Control;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Failure;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.stream.LongStream;

/** What two softverbs ends say on their control connection: a greeting, then messages of 16 words, in turns. */
record ControlMessages(End end, Control control) {
    // The greeting is as long as perftest's first message, so that meeting perftest by mistake is noticed at once.
    private static final String GREETING = "softverbs-perf-1";
    private static final int WORDS = 16;

    /** What a client asks for; it is the first word. */
    enum Request {
        /** Ready the buffers for a size. */
        RESET,
        /** Run a round of that many steps. */
        RUN,
        /** Check the data, and print this result. */
        REPORT,
        /** End the session. */
        STOP
    }

    private void greet() throws IOException, InterruptedException {
        byte[] greeting = GREETING.getBytes(StandardCharsets.US_ASCII);
        byte[] theirs = control.swap(end, greeting);
        if (Character.isDigit(theirs[0]) && theirs[1] == '.') {
            throw new Failure("the other end is perftest; add --perftest");
        }
        if (!Arrays.equals(greeting, theirs)) {
            throw end.stranger();
        }
    }

    void say(long... words) throws IOException, InterruptedException {
        control.send(pack(words));
    }

    long[] hear() throws IOException, InterruptedException {
        return unpack(control.receive(WORDS * Long.BYTES));
    }

    long[] swap(long... words) throws IOException, InterruptedException {
        return unpack(control.swap(end, pack(words)));
    }

    void ask(Request request, long... arguments) throws IOException, InterruptedException {
        swap(LongStream.concat(LongStream.of(request.ordinal()), Arrays.stream(arguments))
                .toArray());
    }

    /** Swaps plans, and returns the client's unless the two are for different tests. */
    Plan agree(Plan own) throws IOException, InterruptedException {
        greet();
        long[] words = swap(own.encode());
        Plan theirs;
        try {
            theirs = Plan.decode(words);
        } catch (ArithmeticException | IndexOutOfBoundsException e) {
            throw end.stranger();
        }
        if (theirs.benchmark() != own.benchmark()) {
            throw new Failure("the other end runs " + theirs.benchmark() + ", not " + own.benchmark());
        }
        return end.isClient() ? own : theirs;
    }

    private static byte[] pack(long[] words) {
        ByteBuffer bytes = ByteBuffer.allocate(WORDS * Long.BYTES);
        bytes.asLongBuffer().put(words);
        return bytes.array();
    }

    private static long[] unpack(byte[] bytes) {
        long[] words = new long[WORDS];
        ByteBuffer.wrap(bytes).asLongBuffer().get(words);
        return words;
    }
}
