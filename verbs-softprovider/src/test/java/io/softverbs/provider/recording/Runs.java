package io.softverbs.provider.recording;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.softverbs.api.CompletionStatus;
import io.softverbs.api.RemoteBuffer;
import io.softverbs.provider.Timeline;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Pair;

/** Programs whose timelines the tests read. */
final class Runs {
    static final String HOSTILE =
            "</script><img src=x onerror=alert(1)><!-- \"'\\ \u2028\u202e\u0000\u001b\ud800 /*DATA*/ /*SCRIPT*/ $1 é";

    private Runs() {}

    static Pair named(Pair pair) {
        pair.a().qp.setName("client");
        pair.b().qp.setName("server");
        pair.a().memory.setName("outbox");
        pair.b().memory.setName("table");
        return pair;
    }

    /** A WRITE with id 1, a send with id 2 into receive 20, a READ with id 3, and an atomic with id 4. */
    static void eachOperation(Pair pair) {
        End a = pair.a();
        End b = pair.b();
        a.memory.put(0, "hello, table".getBytes(US_ASCII), 0, 12);
        Timeline.of(a.device).mark("storing the greeting");
        a.run(a.write(1, b.memory, 12));
        b.receive(20, 1024, 64);
        a.run(a.send(2, 12));
        b.received(20);
        b.memory.getLong(0);
        a.run(a.read(3, b.memory, 12));
        a.run(a.fetchAndAdd(4, b.memory, 5));
    }

    /** A READ with id 9 that ends past the end of its region. */
    static void refusedRead(Pair pair) {
        End a = pair.a();
        RemoteBuffer table = pair.b().memory.remoteBuffer();
        a.post(a.request(9, 16).read(table.address() + End.MEMORY_BYTES - 8, table.key()));
        a.sendFailed(9, CompletionStatus.REM_ACCESS_ERR);
    }

    static void hostile(Pair pair) {
        End a = pair.a();
        a.qp.setName(HOSTILE);
        a.sends.setName(HOSTILE);
        pair.b().memory.setName(HOSTILE + "x".repeat(100_000));
        byte[] payload = HOSTILE.getBytes(US_ASCII);
        a.memory.put(0, payload, 0, payload.length);
        a.run(a.write(1, pair.b().memory, 20));
        Timeline.of(a.device).mark(HOSTILE);
        Timeline.of(a.device).mark("y".repeat(1_000_000));
        Timeline.of(a.device).markFailure(HOSTILE);
    }

    /** Makes well over 100,000 events, and then an error. */
    static void overflow(Pair pair) {
        for (int i = 0; i < 12_000; i++) {
            pair.a().memory.putLong(0, i);
            pair.a().run(pair.a().write(100 + i, pair.b().memory, 8));
        }
        refusedRead(pair);
    }
}
