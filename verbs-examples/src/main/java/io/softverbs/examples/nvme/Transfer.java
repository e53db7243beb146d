package io.softverbs.examples.nvme;

import static io.softverbs.examples.nvme.CommandRefusal.require;

import io.softverbs.api.MemoryRegion;
import io.softverbs.api.QueuePair;
import io.softverbs.api.SendRequest;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The memory and requests that serve one command at a time: an RDMA READ brings its data or an RDMA WRITE takes it, and
 * a SEND carries the response. Every length and offset that a host gives in an SGL is checked here.
 */
final class Transfer {
    static final int MAX_DATA_BYTES = 128 * 1024;
    static final int RESPONSE_BYTES = 16;

    /** The registered memory that it needs. */
    static final int BYTES = MAX_DATA_BYTES + RESPONSE_BYTES;

    /** The most requests that it has posted at a time. */
    static final int REQUESTS = 2;

    private static final byte[] ZEROS = new byte[MAX_DATA_BYTES];

    private final QueuePair queuePair;
    private final MemoryRegion region;
    private final int offset;
    private final ByteBuffer data;
    private final ByteBuffer response;
    private final SendRequest rdma;
    private final SendRequest send;

    private @Nullable Capsule command;
    private boolean fetched;
    private boolean hasDataForHost;

    /** Takes {@link #BYTES} of the region from the offset. Its requests complete with the given id. */
    Transfer(int id, QueuePair queuePair, MemoryRegion region, ByteBuffer memory, int offset) {
        this.queuePair = queuePair;
        this.region = region;
        this.offset = offset;
        data = memory.slice(offset, MAX_DATA_BYTES).order(ByteOrder.LITTLE_ENDIAN);
        response = memory.slice(offset + MAX_DATA_BYTES, RESPONSE_BYTES).order(ByteOrder.LITTLE_ENDIAN);
        rdma = new SendRequest().id(id);
        send = new SendRequest()
                .id(id)
                .send()
                .sge(region, offset + MAX_DATA_BYTES, RESPONSE_BYTES)
                .signaled();
    }

    void begin(Capsule newCommand) {
        command = newCommand;
        fetched = false;
        hasDataForHost = false;
    }

    Capsule command() {
        return Objects.requireNonNull(command);
    }

    /**
     * Returns the data that the host gives with the command. If it has to be read from the host's memory first, this
     * returns null, and the command is run again once the data is here.
     */
    @Nullable
    ByteBuffer dataFromHost(long length) throws CommandRefusal {
        Capsule capsule = command();
        if (capsule.sglType() == Capsule.SGL_IN_CAPSULE) {
            long start = capsule.sglAddress();
            int carried = capsule.length - Capsule.ENTRY_BYTES;
            require(start >= 0 && start <= carried, Status.SGL_OFFSET_INVALID);
            require(capsule.sglLength() == length && length <= carried - start, Status.SGL_LENGTH_INVALID);
            data.clear().put(0, capsule.bytes, Capsule.ENTRY_BYTES + (int) start, (int) length);
        } else if (!fetched) {
            checkKeyedSgl(length);
            rdma.read(capsule.sglAddress(), capsule.sglKey()).sge(region, offset, length);
            queuePair.postSend(rdma.signaled(true).next(null));
            fetched = true;
            return null;
        }
        return data.clear().limit((int) length);
    }

    /** Returns a buffer of zeros to fill, which goes to the host if the command succeeds. */
    ByteBuffer dataForHost(long length) throws CommandRefusal {
        checkKeyedSgl(length);
        hasDataForHost = true;
        return data.clear().put(0, ZEROS, 0, (int) length).limit((int) length);
    }

    private void checkKeyedSgl(long length) throws CommandRefusal {
        int type = command().sglType();
        require(type == Capsule.SGL_KEYED || type == Capsule.SGL_KEYED_INVALIDATE, Status.SGL_TYPE_INVALID);
        require(length <= MAX_DATA_BYTES, Status.INVALID_FIELD);
        require(command().sglLength() == length, Status.SGL_LENGTH_INVALID);
    }

    /** Writes the response and returns the chain that delivers it. After this the capsule is no longer needed. */
    SendRequest prepareResponse(Status status, long result, int queueId, int queueHead) {
        Capsule capsule = command();
        response.putLong(0, result)
                .putShort(8, (short) queueHead)
                .putShort(10, (short) queueId)
                .putShort(12, capsule.commandId())
                .putShort(14, status.field());
        if (!hasDataForHost || status != Status.SUCCESS) {
            return send;
        }
        // The SEND cannot overtake the WRITE, and its completion stands for both.
        return rdma.write(capsule.sglAddress(), capsule.sglKey())
                .sge(region, offset, capsule.sglLength())
                .signaled(false)
                .next(send);
    }
}
