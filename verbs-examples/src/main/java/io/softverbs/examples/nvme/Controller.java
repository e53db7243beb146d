package io.softverbs.examples.nvme;

import static io.softverbs.examples.nvme.CommandRefusal.require;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** One host's association with the target: its registers, queues and keep-alive timer, and the admin commands. */
final class Controller {
    static final int MAX_IO_QUEUES = 16;

    // Properties, which stand for the registers of a PCIe controller.
    private static final int CAPABILITIES = 0x00;
    private static final int VERSION = 0x08;
    private static final int CONFIGURATION = 0x14;
    private static final int STATUS = 0x1C;

    private static final long CONTIGUOUS_QUEUES = 1 << 16;
    private static final long READY_WITHIN_15_SECONDS = 30 << 24;
    private static final long NVM_COMMAND_SET = 1L << 37;
    private static final int ENABLE = 1;
    private static final int SHUTDOWN = 3 << 14;
    private static final int READY = 1;
    private static final int SHUTDOWN_COMPLETE = 2 << 2;

    // Admin commands.
    private static final int GET_LOG_PAGE = 0x02;
    private static final int IDENTIFY = 0x06;
    private static final int ABORT = 0x08;
    private static final int SET_FEATURES = 0x09;
    private static final int GET_FEATURES = 0x0A;
    private static final int EVENT_REQUEST = 0x0C;
    private static final int KEEP_ALIVE = 0x18;

    // Features.
    private static final int WRITE_CACHE = 0x06;
    private static final int NUMBER_OF_QUEUES = 0x07;
    private static final int EVENT_CONFIGURATION = 0x0B;
    private static final int KEEP_ALIVE_TIMER = 0x0F;

    private static final int NOT_ABORTED = 1;
    private static final long DISCOVERY_TIMEOUT_MILLIS = 120_000;

    final int id;
    final String host;
    final boolean discovery;

    private final HostQueue adminQueue;
    private final DataPages pages;
    private final BlockCommands blocks;
    private final Map<Integer, HostQueue> ioQueues = new TreeMap<>();
    private int configuration;
    private int eventConfiguration;
    private boolean eventRequested;
    private long keepAliveMillis;
    private long silentMillis;

    Controller(int id, String host, boolean discovery, HostQueue adminQueue, DataPages pages, BlockCommands blocks) {
        this.id = id;
        this.host = host;
        this.discovery = discovery;
        this.adminQueue = adminQueue;
        this.pages = pages;
        this.blocks = blocks;
    }

    private boolean isEnabled() {
        return (configuration & ENABLE) != 0;
    }

    void addIoQueue(HostQueue queue) throws CommandRefusal {
        require(isEnabled() && !ioQueues.containsKey(queue.id), Status.COMMAND_SEQUENCE_ERROR);
        ioQueues.put(queue.id, queue);
    }

    void onClosed(HostQueue queue) {
        if (queue.id == 0) {
            closeIoQueues("its admin queue closed");
        } else {
            ioQueues.remove(queue.id);
        }
    }

    private void closeIoQueues(String reason) {
        List.copyOf(ioQueues.values()).forEach(queue -> queue.close(reason));
    }

    /** Sets the timeout in milliseconds. With 0 an I/O controller has none. */
    void setKeepAlive(int millis) {
        keepAliveMillis = millis == 0 && discovery ? DISCOVERY_TIMEOUT_MILLIS : Integer.toUnsignedLong(millis);
        silentMillis = 0;
    }

    void age(long millis) {
        // Only the time before this step is sure to have been silent.
        if (keepAliveMillis > 0 && silentMillis >= keepAliveMillis) {
            adminQueue.close("no keep-alive came for " + keepAliveMillis + " ms");
        }
        silentMillis += millis;
    }

    long getProperty(Capsule command) throws CommandRefusal {
        return switch (property(command)) {
            case CAPABILITIES ->
                NVM_COMMAND_SET | READY_WITHIN_15_SECONDS | CONTIGUOUS_QUEUES | (QueueRequest.MAX_DEPTH - 1);
            case VERSION -> DataPages.VERSION;
            case CONFIGURATION -> Integer.toUnsignedLong(configuration);
            case STATUS -> (isEnabled() ? READY : 0) | ((configuration & SHUTDOWN) != 0 ? SHUTDOWN_COMPLETE : 0);
            default -> throw new CommandRefusal(Status.INVALID_FIELD);
        };
    }

    long setProperty(Capsule command) throws CommandRefusal {
        require(property(command) == CONFIGURATION, Status.INVALID_FIELD);
        int value = command.dword(12);
        if ((value & SHUTDOWN) != 0 && !discovery) {
            blocks.flush();
        }
        configuration = value;
        if (!isEnabled()) {
            eventRequested = false;
            closeIoQueues("its controller was reset");
        }
        return 0;
    }

    /** Returns the property that a command names, if it has the right size: 8 bytes for the capabilities, else 4. */
    private static int property(Capsule command) throws CommandRefusal {
        int property = command.dword(11);
        require((command.dword(10) & 7) == (property == CAPABILITIES ? 1 : 0), Status.INVALID_FIELD);
        return property;
    }

    void executeAdmin(Transfer transfer) throws CommandRefusal {
        Capsule command = transfer.command();
        require(isEnabled() || command.opcode() == KEEP_ALIVE, Status.COMMAND_SEQUENCE_ERROR);
        long result = 0;
        switch (command.opcode()) {
            case KEEP_ALIVE -> silentMillis = 0;
            case IDENTIFY -> identify(transfer);
            case GET_LOG_PAGE -> getLogPage(transfer);
            case GET_FEATURES -> result = getFeature(command.dword(10) & 0xFF);
            case SET_FEATURES -> result = setFeature(command.dword(10) & 0xFF, command.dword(11));
            case ABORT -> result = NOT_ABORTED;
            case EVENT_REQUEST -> {
                // Its response would announce an event, and this target has none.
                require(!eventRequested, Status.EVENT_REQUEST_LIMIT_EXCEEDED);
                eventRequested = true;
                adminQueue.leaveUnanswered(transfer);
                return;
            }
            default -> throw new CommandRefusal(Status.INVALID_OPCODE);
        }
        adminQueue.respond(transfer, result);
    }

    private void identify(Transfer transfer) throws CommandRefusal {
        int subject = transfer.command().dword(10) & 0xFF;
        int namespace = transfer.command().namespaceId();
        require(subject == DataPages.CONTROLLER || !discovery, Status.INVALID_FIELD);
        ByteBuffer page = transfer.dataForHost(DataPages.IDENTIFY_BYTES);
        switch (subject) {
            case DataPages.CONTROLLER -> pages.writeController(page, id, discovery);
            case DataPages.NAMESPACE_LIST -> page.putInt(0, namespace == 0 ? BlockCommands.NAMESPACE_ID : 0);
            case DataPages.NAMESPACE -> {
                BlockCommands.requireNamespace(namespace);
                pages.writeNamespace(page);
            }
            case DataPages.NAMESPACE_DESCRIPTORS -> {
                BlockCommands.requireNamespace(namespace);
                pages.writeNamespaceDescriptors(page);
            }
            default -> throw new CommandRefusal(Status.INVALID_FIELD);
        }
    }

    private void getLogPage(Transfer transfer) throws CommandRefusal {
        Capsule command = transfer.command();
        ByteBuffer log = pages.logPage(command.dword(10) & 0xFF, discovery);
        long dwords = (command.dwords(10) >>> 16 & 0xFFFFFFFFL) + 1;
        long offset = command.dwords(12);
        require(offset >= 0 && offset <= log.capacity() && offset % 4 == 0, Status.INVALID_FIELD);
        ByteBuffer data = transfer.dataForHost(4 * dwords);
        data.put(0, log, (int) offset, Math.min(data.remaining(), log.capacity() - (int) offset));
    }

    private long getFeature(int feature) throws CommandRefusal {
        return switch (feature) {
            case WRITE_CACHE -> 1;
            // Submission and completion queues, each counted from 0.
            case NUMBER_OF_QUEUES -> (MAX_IO_QUEUES - 1) << 16 | (MAX_IO_QUEUES - 1);
            case EVENT_CONFIGURATION -> Integer.toUnsignedLong(eventConfiguration);
            case KEEP_ALIVE_TIMER -> keepAliveMillis;
            default -> throw new CommandRefusal(Status.INVALID_FIELD);
        };
    }

    private long setFeature(int feature, int value) throws CommandRefusal {
        switch (feature) {
            case NUMBER_OF_QUEUES -> require((short) value != -1 && value >> 16 != -1, Status.INVALID_FIELD);
            case EVENT_CONFIGURATION -> eventConfiguration = value;
            case KEEP_ALIVE_TIMER -> setKeepAlive(value);
            default -> throw new CommandRefusal(Status.INVALID_FIELD);
        }
        return getFeature(feature);
    }
}
