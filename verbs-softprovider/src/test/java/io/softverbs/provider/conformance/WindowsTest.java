package io.softverbs.provider.conformance;

import static io.softverbs.api.Access.LOCAL_WRITE;
import static io.softverbs.api.Access.REMOTE_ATOMIC;
import static io.softverbs.api.Access.REMOTE_READ;
import static io.softverbs.api.Access.REMOTE_WRITE;
import static io.softverbs.api.Access.WINDOW_BIND;
import static io.softverbs.api.Access.ZERO_BASED;
import static io.softverbs.api.CompletionOpcode.BIND_WINDOW;
import static io.softverbs.api.CompletionOpcode.LOCAL_INVALIDATE;
import static io.softverbs.api.CompletionOpcode.RECEIVE;
import static io.softverbs.api.CompletionOpcode.SEND;
import static io.softverbs.api.CompletionStatus.MW_BIND_ERR;
import static io.softverbs.api.CompletionStatus.RETRY_EXC_ERR;
import static io.softverbs.api.CompletionStatus.WR_FLUSH_ERR;
import static io.softverbs.api.Errno.EINVAL;
import static io.softverbs.api.Errno.EPERM;
import static io.softverbs.api.MemoryWindow.Type.TYPE_1;
import static io.softverbs.api.MemoryWindow.Type.TYPE_2;
import static io.softverbs.api.QueuePairState.ERR;
import static io.softverbs.api.QueuePairState.RTS;
import static io.softverbs.api.QueuePairType.RC;
import static io.softverbs.provider.conformance.Outcomes.assertAccessError;
import static io.softverbs.provider.conformance.Outcomes.assertLocalFailure;
import static io.softverbs.provider.conformance.Outcomes.attributes;
import static io.softverbs.provider.conformance.Outcomes.impatient;
import static io.softverbs.provider.testing.Expect.assertHolds;
import static io.softverbs.provider.testing.Expect.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.MemoryRegion;
import io.softverbs.api.MemoryWindow;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WindowBinding;
import io.softverbs.api.WorkCompletion;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** Memory windows of both types, and invalidation. */
class WindowsTest {
    private static final int TAG = 0x5A;

    /** Binds a window of either type through an end's queue pair, and returns its key. */
    static int bind(End end, MemoryWindow window, WindowBinding binding) {
        postBind(end, window, binding, true);
        assertEquals(BIND_WINDOW, end.sent(7).opcode());
        return window.remoteKey();
    }

    private static void postBind(End end, MemoryWindow window, WindowBinding binding, boolean signaled) {
        if (window.type() == TYPE_1) {
            end.qp.bindWindow(window, binding, 7, signaled);
        } else {
            end.post(new SendRequest().id(7).bindWindow(window, TAG, binding).signaled(signaled));
        }
    }

    /** Returns read access to the first 64 bytes of an end's memory. */
    private static WindowBinding start(End end) {
        return WindowBinding.of(end.memory, 0, 64, REMOTE_READ);
    }

    private static SendRequest readStart(Pair pair, int key) {
        return Verb.READ.at(pair.a(), pair.b().memory.address(), key);
    }

    private static void assertReadable(Pair pair, int key) {
        byte[] data = pair.b().fill(0, 8);
        pair.a().memory.putLong(0, 0);
        pair.a().run(readStart(pair, key));
        assertHolds(pair.a().memory, 0, data);
    }

    /** Returns a second connection whose end B is in the same domain as this one's. */
    private static Pair sibling(Rig rig, Pair pair) {
        return rig.connect(rig.end(rig.first(), RC), rig.end(pair.b().pd, RC, config -> {}));
    }

    @OnEachTransport
    @Row("MW-1")
    void newWindowOpensNothing(Rig rig) {
        for (MemoryWindow.Type type : MemoryWindow.Type.values()) {
            Pair pair = rig.pair();
            assertAccessError(
                    pair, readStart(pair, pair.b().pd.allocateWindow(type).remoteKey()), "not bound");
        }
    }

    @OnEachTransport
    @Row({"MW-2", "MW-3"})
    void keyIsKnownAtTheCallAndWorksOnceALaterSendArrives(Rig rig) {
        Pair pair = rig.pair();
        End b = pair.b();
        MemoryWindow window = b.pd.allocateWindow(TYPE_1);
        int before = window.remoteKey();
        pair.a().receive(1);
        b.holdSends();
        b.post(b.read(6, pair.a().memory, End.MEMORY_BYTES));
        int key = b.qp.bindWindow(window, start(b), 7, true);
        b.post(b.send(8, 0));
        assertEquals(before & ~0xFF | before + 1 & 0xFF, key);
        assertEquals(key, window.remoteKey());
        b.releaseSends();
        pair.a().received(1);
        b.sent(6);
        assertReadable(pair, key);
        assertEquals(BIND_WINDOW, b.sent(7).opcode());
        b.sent(8);
    }

    @OnEachTransport
    @Row("MW-3")
    void failedBindGivesTheOldKeyBack(Rig rig) {
        Pair pair = rig.pair();
        End other = sibling(rig, pair).b();
        MemoryWindow window = pair.b().pd.allocateWindow(TYPE_1);
        int key = bind(pair.b(), window, start(pair.b()));
        other.holdSends();
        other.qp.bindWindow(window, WindowBinding.of(other.memory, -1, 8), 7, true);
        other.qp.bindWindow(window, start(other), 8, true);
        other.releaseSends();
        other.sendFailed(7, MW_BIND_ERR);
        other.sendFailed(8, WR_FLUSH_ERR);
        assertEquals(key, window.remoteKey());
        assertReadable(pair, key);
    }

    @OnEachTransport
    @Row("MW-4")
    void rebindRevokesTheOldKey(Rig rig) {
        Pair pair = rig.pair();
        MemoryWindow window = pair.b().pd.allocateWindow(TYPE_1);
        int old = bind(pair.b(), window, start(pair.b()));
        assertReadable(pair, bind(pair.b(), window, start(pair.b())));
        assertAccessError(pair, readStart(pair, old), "each bind changes it");
    }

    @OnEachTransport
    @Row("MW-5")
    void bindOfLengthZeroUnbinds(Rig rig) {
        Pair pair = rig.pair();
        MemoryRegion region = pair.b().register(8);
        MemoryWindow window = pair.b().pd.allocateWindow(TYPE_1);
        bind(pair.b(), window, WindowBinding.of(region, 0, 8, REMOTE_READ));
        int key = bind(pair.b(), window, new WindowBinding(null, 0, 0, Set.of()));
        assertAccessError(pair, Verb.READ.at(pair.a(), region.address(), key), "not bound");
        region.close();
    }

    @OnEachTransport
    @Row({"MW-6", "MW-10"})
    void typeOneServesTheWholeDomainAndTypeTwoOnlyItsQueuePair(Rig rig) {
        Pair pair = rig.pair();
        Pair sibling = sibling(rig, pair);
        End b = pair.b();
        int typeOne = bind(b, b.pd.allocateWindow(TYPE_1), start(b));
        int typeTwo = bind(b, b.pd.allocateWindow(TYPE_2), start(b));
        sibling.a().run(Verb.READ.at(sibling.a(), b.memory.address(), typeOne));
        assertAccessError(sibling, Verb.READ.at(sibling.a(), b.memory.address(), typeTwo), "another queue pair");
        assertReadable(pair, typeTwo);
        Pair stranger = rig.pair();
        assertAccessError(
                stranger, Verb.READ.at(stranger.a(), b.memory.address(), typeOne), "another protection domain");
    }

    @OnEachTransport
    @Row({"MW-7", "MW-8"})
    void bindThatTheLibraryCanSeeIsWrongIsRefusedAtTheCall(Rig rig) {
        End b = rig.pair().b();
        MemoryWindow window = b.pd.allocateWindow(TYPE_1);
        int key = window.remoteKey();
        assertRefused(EINVAL, () -> b.qp.bindWindow(b.pd.allocateWindow(TYPE_2), start(b), 1, true), "TYPE_2");
        assertRefused(EINVAL, () -> b.post(new SendRequest().bindWindow(window, TAG, start(b))), "TYPE_1");
        assertRefused(
                EINVAL, () -> postBind(b, window, WindowBinding.of(b.memory, 0, 8, ZERO_BASED), true), "ZERO_BASED");
        assertRefused(
                EINVAL, () -> postBind(b, window, new WindowBinding(null, 0, 8, Set.of()), true), "needs a region");
        assertRefused(
                EPERM, () -> postBind(b, window, start(rig.end(b.device, RC)), true), "another protection domain");
        assertEquals(key, window.remoteKey());
        b.assertQuietIn(RTS);
    }

    @OnEachTransport
    @Row("MW-9")
    void typeTwoKeyTakesTheCallersTag(Rig rig) {
        Pair pair = rig.pair();
        MemoryWindow window = pair.b().pd.allocateWindow(TYPE_2);
        int key = window.remoteKey() & ~0xFF | TAG;
        assertEquals(key, bind(pair.b(), window, start(pair.b())));
        assertReadable(pair, key);
    }

    @OnEachTransport
    @Row("MW-11")
    void typeTwoCannotBeBoundTwiceOrToNothing(Rig rig) {
        End bound = rig.pair().b();
        MemoryWindow window = bound.pd.allocateWindow(TYPE_2);
        bind(bound, window, start(bound));
        assertBindFails(bound, window, start(bound), "still bound");
        End empty = rig.pair().b();
        assertBindFails(empty, empty.pd.allocateWindow(TYPE_2), WindowBinding.of(empty.memory, 0, 0), "0 bytes");
    }

    @OnEachTransport
    @Row({"MW-12", "MW-13", "MW-14", "MW-15"})
    void bindThatTheRegionDoesNotAllowFailsEvenUnsignaled(Rig rig) {
        Map<String, Function<End, WindowBinding>> faults = Map.of(
                "without WINDOW_BIND", end -> WindowBinding.of(end.registerWith(8, LOCAL_WRITE), 0, 8, REMOTE_READ),
                "REMOTE_WRITE needs LOCAL_WRITE",
                        end -> WindowBinding.of(end.registerWith(8, WINDOW_BIND), 0, 8, REMOTE_WRITE),
                "REMOTE_ATOMIC needs LOCAL_WRITE",
                        end -> WindowBinding.of(end.registerWith(8, WINDOW_BIND), 0, 8, REMOTE_ATOMIC),
                "1 byte before the start", end -> WindowBinding.of(end.memory, -1, 8, REMOTE_READ),
                "1 byte past the end", end -> WindowBinding.of(end.memory, 1, End.MEMORY_BYTES, REMOTE_READ));
        for (MemoryWindow.Type type : MemoryWindow.Type.values()) {
            faults.forEach((phrase, binding) -> {
                End end = rig.pair().b();
                assertBindFails(end, end.pd.allocateWindow(type), binding.apply(end), phrase);
            });
            End owner = rig.end(rig.second(), RC);
            assertBindFails(rig.pair().b(), owner.pd.allocateWindow(type), start(owner), "another protection domain");
        }
    }

    @OnEachTransport
    void windowForAtomicsCannotBeBoundToHeapMemory(Rig rig) {
        for (MemoryWindow.Type type : MemoryWindow.Type.values()) {
            End end = rig.pair().b();
            MemoryRegion heap = end.pd.register(ByteBuffer.allocate(8), WINDOW_BIND, LOCAL_WRITE);
            assertBindFails(
                    end, end.pd.allocateWindow(type), WindowBinding.of(heap, 0, 8, REMOTE_ATOMIC), "direct buffer");
        }
    }

    private static void assertBindFails(End end, MemoryWindow window, WindowBinding binding, String phrase) {
        postBind(end, window, binding, false);
        end.sendFailed(7, MW_BIND_ERR, phrase);
        end.assertQuietIn(ERR);
    }

    @OnEachTransport
    @Row("MW-16")
    void windowsRightsCountAndNotTheRegions(Rig rig) {
        for (Verb verb : Verb.on(rig, Verb::isRemote)) {
            Pair pair = rig.pair();
            End b = pair.b();
            MemoryRegion closed = b.registerWith(8, LOCAL_WRITE, WINDOW_BIND);
            b.receive(2);
            b.receive(3);
            pair.a()
                    .run(verb.at(
                            pair.a(),
                            closed.address(),
                            bind(b, b.pd.allocateWindow(TYPE_1), WindowBinding.of(closed, 0, 8, verb.right))));
            int powerless = bind(b, b.pd.allocateWindow(TYPE_1), WindowBinding.of(b.memory, 0, 8));
            assertAccessError(pair, verb.at(pair.a(), b.memory.address(), powerless), "lacks " + verb.right);
        }
    }

    @OnEachTransport
    @Row("MW-17")
    void accessOutsideTheWindowFailsThoughInsideTheRegion(Rig rig) {
        for (int offset : new int[] {99, 101}) {
            Pair pair = rig.pair();
            End b = pair.b();
            int key = bind(b, b.pd.allocateWindow(TYPE_1), WindowBinding.of(b.memory, 100, 8, REMOTE_WRITE));
            assertAccessError(
                    pair, Verb.WRITE.at(pair.a(), b.memory.address() + offset, key), "1 byte", "window of 8 bytes");
        }
    }

    @OnEachTransport
    @Row("MW-18")
    void zeroBasedWindowTakesOffsets(Rig rig) {
        Pair pair = rig.pair();
        End b = pair.b();
        int key = bind(b, b.pd.allocateWindow(TYPE_2), WindowBinding.of(b.memory, 100, 64, REMOTE_WRITE, ZERO_BASED));
        byte[] data = pair.a().fill(0, 8);
        pair.a().run(Verb.WRITE.at(pair.a(), 56, key));
        assertHolds(b.memory, 156, data);
    }

    @OnEachTransport
    @Row("MW-19")
    void closingABoundWindowRevokesItsKey(Rig rig) {
        for (MemoryWindow.Type type : MemoryWindow.Type.values()) {
            Pair pair = rig.pair();
            MemoryWindow window = pair.b().pd.allocateWindow(type);
            int key = bind(pair.b(), window, start(pair.b()));
            window.close();
            assertAccessError(pair, readStart(pair, key), "closed");
            pair.b().memory.close();
        }
    }

    @OnEachTransport
    @Row("MW-20")
    void localInvalidateRevokesAndAllowsANewBind(Rig rig) {
        Pair pair = rig.pair();
        End b = pair.b();
        MemoryWindow window = b.pd.allocateWindow(TYPE_2);
        int key = 0;
        for (int round = 0; round < 2; round++) {
            key = bind(b, window, start(b));
            assertReadable(pair, key);
            assertEquals(
                    LOCAL_INVALIDATE,
                    b.run(new SendRequest().localInvalidate(key).signaled()).opcode());
        }
        assertAccessError(pair, readStart(pair, key), "invalidated");
    }

    @OnEachTransport
    @Row("MW-21")
    void onlyATypeTwoKeyCanBeInvalidated(Rig rig) {
        Map<String, Function<End, Integer>> keys = Map.of(
                "no window has it", end -> 0,
                "region", end -> end.memory.remoteKey(),
                "type 1 window", end -> bind(end, end.pd.allocateWindow(TYPE_1), start(end)));
        keys.forEach((phrase, key) -> {
            Pair pair = rig.pair();
            assertLocalFailure(pair, new SendRequest().localInvalidate(key.apply(pair.a())), MW_BIND_ERR, phrase);
        });
    }

    @OnEachTransport
    @Row("MW-22")
    void sendWithInvalidateRevokesThePeersWindow(Rig rig) {
        for (int length : new int[] {0, 10_000}) {
            Pair pair = rig.pair();
            End b = pair.b();
            int key = bind(b, b.pd.allocateWindow(TYPE_2), start(b));
            b.receive(2);
            assertEquals(
                    SEND, pair.a().run(pair.a().send(1, length).invalidate(key)).opcode());
            WorkCompletion completion = b.received(2);
            assertEquals(RECEIVE, completion.opcode());
            assertEquals(WorkCompletion.FLAG_INVALIDATED, completion.flags());
            assertEquals(key, completion.invalidatedKey());
            assertEquals(length, completion.byteLength());
            assertAccessError(pair, readStart(pair, key), "invalidated");
        }
    }

    @OnInfiniBand
    @Row("MW-23")
    void sendThatInvalidatesAnUnknownKeyFailsTheReceiveAndIsNeverAnswered(Rig rig) {
        Pair pair = rig.pair(impatient(), attributes());
        pair.b().receive(2);
        pair.a().post(pair.a().send(1, 8).invalidate(0x77));
        pair.b().receiveFailed(2, MW_BIND_ERR, "0x77");
        pair.a().sendFailed(1, RETRY_EXC_ERR);
        pair.b().assertQuietIn(ERR);
        pair.b().assertCounted(0, "packets_sent");
    }

    @OnEachTransport
    void bindFailsIfItsWindowOrRegionClosesBeforeItRuns(Rig rig) {
        for (String closing : List.of("window", "region")) {
            End end = rig.pair().b();
            MemoryWindow window = end.pd.allocateWindow(TYPE_2);
            end.holdSends();
            postBind(end, window, start(end), true);
            Runnable close = closing.equals("window") ? window::close : end.memory::close;
            close.run();
            end.releaseSends();
            end.sendFailed(7, MW_BIND_ERR, closing);
        }
    }
}
