package io.softverbs.provider.ring;

import io.softverbs.api.Gid;
import io.softverbs.api.QueuePairType;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.engine.Uint24;
import java.nio.ByteBuffer;
import java.util.HexFormat;

/** Prints the WQEs of a ring, segment by segment. It trusts none of their bytes. */
public final class WqeDump {
    private static final int MAX_LISTED = 256;
    private static final int MAX_BYTES_SHOWN = 32;

    private final StringBuilder text = new StringBuilder();

    private WqeDump() {}

    /** Lists the WQEs that hold a slot, given how many the device has started and finished. */
    public static String of(SendRing ring, QueuePairType type, int started, int finished) {
        WqeDump dump = new WqeDump();
        ring.lock.lock();
        try {
            int oldest = ring.producer.freed();
            int count = ring.postedRequests() - oldest;
            int block = ring.postedBlocks();
            for (int i = 0; i < count; i++) {
                block -= ring.postedBlocksOf(oldest + i);
            }
            dump.line("send queue: " + count + " of " + ring.capacity() + " slots used, ring of "
                    + ring.memory.capacity() + " bytes, doorbell at block " + SendRing.blocksIn(ring.doorbell()));
            for (int ordinal = oldest; ordinal != oldest + Math.min(count, MAX_LISTED); ordinal++) {
                String stage = ordinal - finished < 0 ? "finished" : ordinal - started < 0 ? "in flight" : "waiting";
                dump.line("  WQE at byte " + RingMemory.wrap(ring.memory, block * Wqe.BLOCK) + ", id "
                        + ring.id(ordinal) + ", " + stage);
                dump.send(ring, type, block * Wqe.BLOCK);
                block += ring.postedBlocksOf(ordinal);
            }
            return dump.finish(count);
        } finally {
            ring.lock.unlock();
        }
    }

    /** Lists the receives that the device has not taken. */
    public static String of(ReceiveRing ring) {
        WqeDump dump = new WqeDump();
        int count = ring.doorbell() - ring.taken();
        dump.line("receive queue: " + count + " of " + ring.capacity() + " posted, stride " + ring.stride + " bytes");
        int slot = ring.nextSlot();
        for (int i = 0; i < Math.min(count, MAX_LISTED); i++, slot = ring.following(slot)) {
            dump.line("  WQE at byte " + (ring.firstEntry(slot) & -ring.stride) + ", id " + ring.id(slot));
            dump.receive(ring, slot);
        }
        return dump.finish(count);
    }

    /** Returns the segments of the WQE that was just written; the caller holds the ring's lock. */
    public static String ofNewest(SendRing ring, QueuePairType type) {
        WqeDump dump = new WqeDump();
        dump.send(ring, type, (ring.postedBlocks() - ring.postedBlocksOf(ring.postedRequests() - 1)) * Wqe.BLOCK);
        return dump.text.toString();
    }

    /** Returns the segments of one receive. */
    public static String ofSlot(ReceiveRing ring, int slot) {
        WqeDump dump = new WqeDump();
        dump.receive(ring, slot);
        return dump.text.toString();
    }

    private void receive(ReceiveRing ring, int slot) {
        for (int entry = 0; entry < ring.entryCount(slot); entry++) {
            data(ring.memory(), ring.firstEntry(slot) + entry * Wqe.SEGMENT);
        }
    }

    private void send(SendRing ring, QueuePairType type, int start) {
        long control = ring.longAt(start);
        int size = Wqe.sizeOf(control) / Wqe.SEGMENT;
        int flags = ring.intAt(start + Wqe.FLAGS);
        WqeOpcode operation = WqeOpcode.ofControl(control);
        segment(
                "control",
                (operation == null ? "opcode " + Hex.of(Wqe.opcodeOf(control)) : operation.name()) + ", opmod "
                        + Wqe.opmodOf(control)
                        + ", index " + Wqe.indexOf(control) + ", QPN "
                        + Hex.of(Wqe.queuePairOf(control))
                        + ", DS " + size + ", immediate " + Hex.of(ring.intAt(start + Wqe.IMMEDIATE))
                        + ((flags & Wqe.FLAG_SIGNALED) != 0 ? ", signaled" : "")
                        + ((flags & Wqe.FLAG_SOLICITED) != 0 ? ", solicited" : "")
                        + ((flags & Wqe.FLAG_FENCE) != 0 ? ", fence" : ""));
        int at = start + Wqe.SEGMENT;
        if (operation == null || size <= 1) {
            return;
        }
        if (operation.isLocal) {
            local(ring, operation, at);
            return;
        }
        at = headers(ring, type, operation, at);
        for (; at - (start + size * Wqe.SEGMENT) < 0; at += Wqe.SEGMENT) {
            if (ring.intAt(at) < 0) {
                segment("inline", bytes(ring, at + Wqe.INLINE_DATA, ring.intAt(at) & ~Wqe.INLINE_BIT));
                return;
            }
            data(ring.memory, at & ring.mask);
        }
    }

    private void local(SendRing ring, WqeOpcode operation, int at) {
        if (operation == WqeOpcode.BIND) {
            segment(
                    "bind",
                    ring.longAt(at + Wqe.BIND_LENGTH) + " bytes at " + Hex.of(ring.longAt(at + Wqe.BIND_ADDRESS))
                            + ", lkey " + Hex.of(ring.intAt(at + Wqe.BIND_REGION_KEY)) + ", access "
                            + Hex.of(ring.intAt(at + Wqe.BIND_ACCESS)));
        } else {
            segment(
                    operation == WqeOpcode.CQE_WAIT ? "wait" : "enable",
                    "index " + ring.intAt(at + Wqe.WAIT_INDEX) + " of " + Hex.of(ring.intAt(at + Wqe.WAIT_OBJECT)));
        }
    }

    private int headers(SendRing ring, QueuePairType type, WqeOpcode operation, int start) {
        int at = start;
        if (type == QueuePairType.XRC_SEND) {
            segment("xrc", "SRQ " + Hex.of(ring.intAt(at)));
        } else if (Wqe.transportBytes(type) > 0) {
            Gid gid = new Gid(ring.longAt(at + Wqe.DESTINATION_GID), ring.longAt(at + Wqe.DESTINATION_GID + 8));
            String key = type == QueuePairType.UD ? Hex.of(ring.intAt(at)) : Hex.of(ring.longAt(at));
            segment(
                    "datagram",
                    "QPN " + Hex.of(Uint24.of(ring.intAt(at + Wqe.DESTINATION_QPN))) + ", key " + key + ", GID " + gid
                            + ", LID " + ring.charAt(at + Wqe.DESTINATION_LID));
        }
        at += Wqe.transportBytes(type);
        if (operation.hasRemoteAddress) {
            segment(
                    "remote",
                    "address " + Hex.of(ring.longAt(at)) + ", rkey " + Hex.of(ring.intAt(at + Wqe.REMOTE_KEY)));
            at += Wqe.SEGMENT;
        }
        if (operation.kind == WqeOpcode.Kind.ATOMIC) {
            segment("atomic", "swap or add " + ring.longAt(at) + ", compare " + ring.longAt(at + Wqe.COMPARE));
            at += Wqe.SEGMENT;
        } else if (operation == WqeOpcode.TSO) {
            int header = ring.charAt(at + Wqe.LSO_HEADER_LENGTH);
            segment(
                    "lso",
                    "mss " + ring.charAt(at + Wqe.LSO_MSS) + ", header of " + bytes(ring, at + Wqe.LSO_HEADER, header));
            at += Wqe.alignToSegment(Wqe.LSO_HEADER + header);
        }
        return at;
    }

    private static String bytes(SendRing ring, int position, int length) {
        byte[] shown = new byte[Math.min(length, MAX_BYTES_SHOWN)];
        RingMemory.get(ring.memory, position, ByteBuffer.wrap(shown), shown.length);
        return length + " bytes: " + HexFormat.of().formatHex(shown) + (length > shown.length ? "..." : "");
    }

    private void data(ByteBuffer memory, int at) {
        segment(
                "data",
                Wqe.dataLength(memory.getInt(at + Wqe.DATA_LENGTH)) + " bytes at "
                        + Hex.of(memory.getLong(at + Wqe.DATA_ADDRESS)) + ", lkey "
                        + Hex.of(memory.getInt(at + Wqe.DATA_KEY)));
    }

    private void segment(String name, String fields) {
        line("    " + name + " ".repeat(10 - name.length()) + fields);
    }

    private void line(String line) {
        text.append(line).append('\n');
    }

    private String finish(int count) {
        if (count > MAX_LISTED) {
            line("  and " + (count - MAX_LISTED) + " more");
        }
        return text.toString();
    }
}
