package guide;

import static io.softverbs.junit.Completions.assertSuccess;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.junit.ConnectedPair;
import io.softverbs.junit.Side;
import io.softverbs.junit.VerbsTest;

class FirstTest {
    @VerbsTest
    void aMessageArrives(ConnectedPair pair) {
        Side a = pair.a();
        Side b = pair.b();
        b.queuePair().postReceive(new ReceiveRequest().id(1).sge(b.memory(), 0, 64));
        a.memory().putLong(0, 42);
        SendRequest request = new SendRequest().id(2).send().sge(a.memory(), 0, 8);
        a.queuePair().postSend(request.signaled());

        assertSuccess(a.sendCq(), 2);
        assertEquals(8, assertSuccess(b.receiveCq(), 1).byteLength());
        assertEquals(42, b.memory().getLong(0));
    }
}
