package io.softverbs.provider.iwarp;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WindowBinding;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;

/** The Terminate for a window names the check that really failed, whatever rights and range the window has or had. */
class WindowTerminateTest {
    /** Returns a window without REMOTE_READ, so that a READ breaks a second rule too. */
    private static MemoryWindow bind(End end) {
        MemoryWindow window = end.pd.allocateWindow(MemoryWindow.Type.TYPE_2);
        WindowBinding binding = WindowBinding.of(end.memory, 0, 8, Access.REMOTE_WRITE);
        end.run(new SendRequest().bindWindow(window, 1, binding).signaled());
        return window;
    }

    private static void assertReadIsTerminated(Pair pair, MemoryWindow window, String code) {
        End a = pair.a();
        a.post(a.request(1, 8).read(pair.b().memory.address(), window.remoteKey()));
        a.sendFailed(1, CompletionStatus.REM_ACCESS_ERR, code);
    }

    @OnEachTransport(TransportKind.IWARP)
    void anInvalidatedWindowIsAnInvalidKey(Rig rig) {
        Pair pair = rig.pair();
        MemoryWindow window = bind(pair.b());
        pair.b().run(new SendRequest().localInvalidate(window.remoteKey()).signaled());
        assertReadIsTerminated(pair, window, "layer 0, type 1, code 0");
    }

    @OnEachTransport(TransportKind.IWARP)
    void aWindowOfAnotherQueuePairIsNotForThisConnection(Rig rig) {
        Pair owner = rig.pair();
        Pair other = rig.connect(
                rig.end(rig.first(), QueuePairType.RC), rig.end(owner.b().pd, QueuePairType.RC, config -> {}));
        assertReadIsTerminated(other, bind(owner.b()), "layer 0, type 1, code 3");
    }
}
