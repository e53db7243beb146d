package io.softverbs.provider.iwarp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import io.softverbs.api.Device;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.EventChannel;
import io.softverbs.provider.SoftDevice;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import io.softverbs.provider.testing.Rig;
import io.softverbs.provider.testing.TransportKind;
import java.util.Set;
import java.util.function.Consumer;

/** One iWARP device that listens, and raw peers for it. */
abstract class ListenerFixture implements AutoCloseable {
    /** What Linux asks for: revision 2, enhanced, with an IRD and an ORD of 4. */
    static final byte[] PLAIN_REQUEST = IwarpFrames.request("10 02 0004 0004 0004");

    final Device device;
    final EventChannel channel;
    final ConnectionId listener;

    private final Rig ends = new Rig(TransportKind.LOOP);

    /** A queue pair of the device, and the raw peer at its other end. */
    record Tie(End end, RawTcpPeer peer, ConnectionId id) {}

    ListenerFixture(Device device) {
        this.device = device;
        channel = EventChannel.create(device);
        listener = channel.createId();
        listener.listen(0);
    }

    /** Opens a stream to the listener. */
    abstract RawTcpPeer dial();

    final End end() {
        return end(config -> {});
    }

    final End end(Consumer<QueuePairConfig> configure) {
        End end = ends.end(device, QueuePairType.RC, configure);
        init(end);
        return end;
    }

    static void init(End end) {
        end.qp.modify(new QueuePairAttributes()
                .state(QueuePairState.INIT)
                .partitionKeyIndex(0)
                .port(1)
                .access(Set.of()));
    }

    final Tie accept() {
        return accept(end(), PLAIN_REQUEST);
    }

    /** Connects a new raw peer, whose first frame lets the device send. */
    final Tie accept(End end, byte[] request) {
        RawTcpPeer peer = dial();
        peer.send(request);
        ConnectionId id = answer(end);
        boolean crc = (peer.readHandshake()[16] & 0x40) != 0;
        byte[] ready = IwarpFrames.tagged(IwarpFrames.WRITE, true, 1, 0, new byte[0]);
        peer.send(crc ? IwarpFrames.withCrc(ready) : ready);
        expect(ConnectionEvent.Type.ESTABLISHED);
        return new Tie(end, peer, id);
    }

    /** Accepts the next request. */
    final ConnectionId answer(End end) {
        ConnectionId id = expect(ConnectionEvent.Type.CONNECT_REQUEST).id();
        id.accept(new ConnectionParameters().queuePairNumber(end.qp.number()));
        return id;
    }

    /** Asserts the next event, not counting TIMEWAIT_EXIT. */
    final ConnectionEvent expect(ConnectionEvent.Type type, Object... phrases) {
        ConnectionEvent event;
        do {
            event = Expect.uninterrupted(() -> channel.awaitEvent(Expect.PATIENCE));
            assertNotNull(event, () -> "no " + type + " came");
        } while (event.type() == ConnectionEvent.Type.TIMEWAIT_EXIT);
        assertEquals(type, event.type(), event.explanation());
        Expect.assertSays(event.explanation(), phrases);
        return event;
    }

    /** Asserts that the listener still makes connections that carry data. */
    final void assertStillServes() {
        Tie tie = accept();
        tie.end().receive(1);
        tie.peer().send(IwarpFrames.send(1, new byte[3]));
        assertEquals(3, tie.end().received(1).byteLength());
    }

    final void assertWarned(Object... phrases) {
        Expect.assertSays(String.join("\n", SoftDevice.of(device).warnings()), phrases);
    }

    @Override
    public void close() {
        device.close();
    }
}
