package io.softverbs.provider.iwarp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionId;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.Expect;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Plays one direction of a stream to a device, with its keys and addresses replaced by the device's own. */
final class Replay {
    private static final int AREA = 10_000;
    private static final int CUT_DISTANCE = 2500;

    private final ScriptedFixture fixture;
    private final End end;
    private final MemoryRegion memory;
    private final boolean deviceListens;
    private final int handshakeLength;
    private final byte[] stream;
    // Each message has an area of memory to itself, and this is what all of it must hold in the end.
    private final byte[] image = new byte[12 * AREA];
    private final List<Message> sends = new ArrayList<>();
    private final List<Message> reads = new ArrayList<>();
    private final List<Message> messages = new ArrayList<>();
    private int readRequests;

    private static final class Message {
        final int offset;
        int length;

        Message(int offset) {
            this.offset = offset;
        }
    }

    Replay(ScriptedFixture fixture, List<byte[]> frames, boolean crc) {
        this.fixture = fixture;
        end = fixture.end();
        memory = end.register(image.length);
        // All reads are posted at the start, so the depths must allow that.
        byte[] handshake = IwarpFrames.with(IwarpFrames.with(frames.get(0), 21, 4), 23, 4);
        deviceListens = handshake[9] == 'q';
        handshakeLength = handshake.length;
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        bytes.writeBytes(handshake);
        Map<Integer, Message> unfinished = new HashMap<>();
        for (byte[] frame : frames.subList(1, frames.size())) {
            byte[] retargeted = retarget(frame.clone(), unfinished);
            bytes.writeBytes(crc ? IwarpFrames.withCrc(retargeted) : retargeted);
        }
        stream = bytes.toByteArray();
    }

    private byte[] retarget(byte[] frame, Map<Integer, Message> unfinished) {
        int opcode = IwarpFrames.opcode(frame);
        if (opcode == IwarpFrames.READ_REQUEST) {
            readRequests++;
            return ByteBuffer.wrap(frame)
                    .putInt(36, memory.remoteKey())
                    .putLong(40, memory.address())
                    .array();
        }
        Message message = unfinished.computeIfAbsent(opcode, this::startMessage);
        int at = message.offset + message.length;
        if (opcode != IwarpFrames.SEND) {
            int key = opcode == IwarpFrames.WRITE ? memory.remoteKey() : memory.localKey();
            ByteBuffer.wrap(frame).putInt(4, key).putLong(8, memory.address() + at);
        }
        byte[] payload = IwarpFrames.payload(frame);
        System.arraycopy(payload, 0, image, at, payload.length);
        message.length += payload.length;
        if (IwarpFrames.isLast(frame)) {
            unfinished.remove(opcode);
        }
        return frame;
    }

    private Message startMessage(int opcode) {
        Message message = new Message(messages.size() * AREA);
        messages.add(message);
        if (opcode != IwarpFrames.WRITE) {
            (opcode == IwarpFrames.SEND ? sends : reads).add(message);
        }
        return message;
    }

    /** Plays it byte by byte, and then with each cut in turn. To save time, cuts that are far apart share a run. */
    void runWithEveryCut() {
        run(IntStream.range(1, stream.length).toArray());
        for (int first = 1; first <= Math.min(CUT_DISTANCE, stream.length); first++) {
            run(IntStream.iterate(first, cut -> cut < stream.length, cut -> cut + CUT_DISTANCE)
                    .toArray());
        }
    }

    private void run(int... cuts) {
        for (Message send : sends) {
            end.qp.postReceive(new ReceiveRequest().id(send.offset).sge(memory, send.offset, AREA));
        }
        ListenerFixture.Tie tie = deviceListens ? null : fixture.connect(end, new ConnectionParameters());
        ScriptedFixture.Peer peer = deviceListens ? fixture.dial() : (ScriptedFixture.Peer) tie.peer();
        feed(peer, 0, handshakeLength, cuts);
        ConnectionId id = deviceListens ? fixture.answer(end) : tie.id();
        fixture.expect(ConnectionEvent.Type.ESTABLISHED);
        for (Message read : reads) {
            end.post(new SendRequest()
                    .id(read.offset)
                    .read(0, 0)
                    .sge(memory, read.offset, read.length)
                    .signaled());
        }
        fixture.advance(Duration.ofSeconds(1));
        feed(peer, handshakeLength, stream.length, cuts);
        check(peer);
        id.close();
        end.moveTo(QueuePairState.RESET);
        ListenerFixture.init(end);
    }

    private void feed(ScriptedFixture.Peer peer, int from, int to, int[] cuts) {
        int at = from;
        for (int cut : cuts) {
            if (cut > from && cut < to) {
                peer.send(stream, at, cut);
                at = cut;
            }
        }
        peer.send(stream, at, to);
    }

    private void check(ScriptedFixture.Peer peer) {
        for (Message send : sends) {
            assertEquals(send.length, end.received(send.offset).byteLength());
        }
        for (Message read : reads) {
            assertEquals(read.length, end.sent(read.offset).byteLength());
        }
        for (Message message : messages) {
            // One byte more, which must still be zero.
            byte[] actual = Expect.bytesOf(memory, message.offset, message.length + 1);
            assertTrue(Arrays.equals(actual, 0, actual.length, image, message.offset, message.offset + actual.length));
            memory.put(message.offset, new byte[message.length]);
        }
        long answers = IwarpFrames.split(peer.drain()).stream()
                .skip(1)
                .filter(frame -> IwarpFrames.opcode(frame) == IwarpFrames.READ_RESPONSE && IwarpFrames.isLast(frame))
                .count();
        assertEquals(readRequests, answers);
        assertEquals(QueuePairState.RTS, end.qp.state());
    }
}
