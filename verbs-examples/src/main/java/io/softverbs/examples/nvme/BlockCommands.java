package io.softverbs.examples.nvme;

import static io.softverbs.examples.nvme.CommandRefusal.require;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** The commands of an I/O queue, on the one namespace: read, write and flush. */
final class BlockCommands {
    static final int NAMESPACE_ID = 1;

    private static final int ALL_NAMESPACES = -1;
    private static final int FLUSH = 0;
    private static final int WRITE = 1;
    private static final int READ = 2;
    private static final int FORCE_UNIT_ACCESS = 1 << 30;

    private final BlockStore store;
    private final Consumer<String> log;
    private boolean flushFailed;

    BlockCommands(BlockStore store, Consumer<String> log) {
        this.store = store;
        this.log = log;
    }

    static void requireNamespace(int id) throws CommandRefusal {
        require(id == NAMESPACE_ID, Status.INVALID_NAMESPACE);
    }

    void execute(HostQueue queue, Transfer transfer) throws CommandRefusal {
        Capsule command = transfer.command();
        switch (command.opcode()) {
            case READ -> read(position(command), transfer.dataForHost(length(command)));
            case WRITE -> {
                long position = position(command);
                ByteBuffer data = transfer.dataFromHost(length(command));
                if (data == null) {
                    return;
                }
                write(position, data);
                if ((command.dword(12) & FORCE_UNIT_ACCESS) != 0) {
                    flush();
                }
            }
            case FLUSH -> {
                if (command.namespaceId() != ALL_NAMESPACES) {
                    requireNamespace(command.namespaceId());
                }
                flush();
            }
            default -> throw new CommandRefusal(Status.INVALID_OPCODE);
        }
        queue.respond(transfer, 0);
    }

    private static int length(Capsule command) {
        return ((command.dword(12) & 0xFFFF) + 1) * BlockStore.BLOCK_BYTES;
    }

    /** Returns where in the store a read or write begins, if all its blocks exist. */
    private long position(Capsule command) throws CommandRefusal {
        requireNamespace(command.namespaceId());
        long block = command.dwords(10);
        long blocks = length(command) / BlockStore.BLOCK_BYTES;
        require(block >= 0 && block <= store.blocks() - blocks, Status.LBA_OUT_OF_RANGE);
        return block * BlockStore.BLOCK_BYTES;
    }

    private void read(long position, ByteBuffer data) throws CommandRefusal {
        try {
            store.read(position, data);
        } catch (IOException e) {
            throw failure("read", e, Status.UNRECOVERED_READ_ERROR);
        }
    }

    private void write(long position, ByteBuffer data) throws CommandRefusal {
        try {
            store.write(position, data);
        } catch (IOException e) {
            throw failure("write", e, Status.WRITE_FAULT);
        }
    }

    void flush() throws CommandRefusal {
        // Linux reports lost writes to one sync only. The next would succeed, although they are still lost.
        require(!flushFailed, Status.WRITE_FAULT);
        try {
            store.flush();
        } catch (IOException e) {
            flushFailed = true;
            throw failure("flush", e, Status.WRITE_FAULT);
        }
    }

    private CommandRefusal failure(String verb, IOException cause, Status status) {
        log.accept("cannot " + verb + " " + store + ": " + cause.getMessage());
        return new CommandRefusal(status);
    }
}
