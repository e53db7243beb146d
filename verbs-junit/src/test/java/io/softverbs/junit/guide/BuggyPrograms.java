package io.softverbs.junit.guide;

import static io.softverbs.junit.Completions.assertSuccess;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.junit.ConnectedPair;
import io.softverbs.junit.Side;
import io.softverbs.junit.VerbsTest;

/** Each of these tests fails, as {@link BuggyProgramsTest} checks. The name keeps the build from running them itself. */
class BuggyPrograms {
    private static SendRequest send(long id, MemoryRegion data) {
        return new SendRequest().id(id).send().sge(data, 0, 8).signaled();
    }

    private static void receive(Side side, long id, MemoryRegion inbox) {
        side.queuePair().postReceive(new ReceiveRequest().id(id).sge(inbox, 0, 8));
    }

    @VerbsTest
    void reusesASendBuffer(ConnectedPair pair) {
        Side a = pair.a();
        receive(pair.b(), 1, pair.b().memory());
        a.queuePair().postSend(send(2, a.memory()));
        a.memory().putLong(0, 43); // the next message, too soon
        assertSuccess(a.sendCq(), 2);
    }

    @VerbsTest
    void clearsAPostedReceiveBuffer(ConnectedPair pair) {
        Side b = pair.b();
        b.memory().putLong(0, 42);
        receive(b, 1, b.memory());
        b.memory().putLong(0, 0); // wipes the last message, and perhaps the next
        pair.a().queuePair().postSend(send(2, pair.a().memory()));
        assertSuccess(b.receiveCq(), 1);
    }

    @VerbsTest
    void deregistersUnderAReceive(ConnectedPair pair) {
        try (MemoryRegion inbox = pair.b().register(8)) {
            receive(pair.b(), 1, inbox);
        }
    }

    @VerbsTest
    void forwardsWithoutAFence(ConnectedPair pair) {
        Side a = pair.a();
        MemoryRegion remote = pair.b().register(8);
        receive(pair.b(), 1, pair.b().memory());
        SendRequest read = new SendRequest().id(2).read(remote.address(), remote.remoteKey());
        a.queuePair().postSend(read.sge(a.memory(), 0, 8).next(send(3, a.memory())));
        assertSuccess(a.sendCq(), 3);
    }

    @VerbsTest(lateDma = true)
    void readsBeforeTheCompletion(ConnectedPair pair) {
        Side a = pair.a();
        receive(pair.b(), 1, pair.b().memory());
        a.memory().putLong(0, 42);
        a.queuePair().postSend(send(2, a.memory()));
        assertSuccess(a.sendCq(), 2);
        assertEquals(42, pair.b().memory().getLong(0)); // the receiver has not polled
    }
}
