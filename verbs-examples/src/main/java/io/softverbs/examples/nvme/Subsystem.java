package io.softverbs.examples.nvme;

import static io.softverbs.examples.nvme.CommandRefusal.require;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Keeps a controller for each host that has connected, and passes each command to the controller of its queue. */
final class Subsystem {
    private static final int FABRICS_OPCODE = 0x7F;
    private static final int PROPERTY_SET = 0;
    private static final int CONNECT = 1;
    private static final int PROPERTY_GET = 4;

    // Where the Connect command has its fields.
    private static final int FORMAT = 40;
    private static final int QUEUE_ID = 42;
    private static final int QUEUE_SIZE = 44;

    // Where its data has them. A refusal names the field at fault by its offset, with a flag if that is in the data.
    private static final int IN_DATA = 1 << 16;
    private static final int CONTROLLER_ID = 16;
    private static final int SUBSYSTEM_NQN = 256;
    private static final int HOST_NQN = 512;
    private static final int CONNECT_DATA_BYTES = 1024;

    private static final int ANY_CONTROLLER = 0xFFFF;
    private static final int LAST_CONTROLLER_ID = 0xFFEF;

    private final DataPages pages;
    private final BlockCommands blocks;
    private final Consumer<String> log;
    private final Map<Integer, Controller> controllers = new LinkedHashMap<>();
    private int lastControllerId;

    Subsystem(DataPages pages, BlockCommands blocks, Consumer<String> log) {
        this.pages = pages;
        this.log = log;
        this.blocks = blocks;
    }

    /** Runs a command as far as it can go now. It ends with a response, a refusal, or a wait for the host's data. */
    void execute(HostQueue queue, Transfer transfer) throws CommandRefusal {
        Capsule command = transfer.command();
        Controller controller = queue.controller;
        boolean fabrics = command.opcode() == FABRICS_OPCODE;
        int type = command.byteAt(4);
        require(!command.isFused(), Status.INVALID_FIELD);
        if (fabrics && type == CONNECT) {
            require(controller == null, Status.COMMAND_SEQUENCE_ERROR);
            connect(queue, transfer);
        } else if (controller == null) {
            throw new CommandRefusal(Status.COMMAND_SEQUENCE_ERROR);
        } else if (queue.id != 0) {
            blocks.execute(queue, transfer);
        } else if (fabrics) {
            require(type == PROPERTY_GET || type == PROPERTY_SET, Status.INVALID_OPCODE);
            queue.respond(
                    transfer, type == PROPERTY_GET ? controller.getProperty(command) : controller.setProperty(command));
        } else {
            controller.executeAdmin(transfer);
        }
    }

    private void connect(HostQueue queue, Transfer transfer) throws CommandRefusal {
        Capsule command = transfer.command();
        require(command.shortAt(FORMAT) == 0, Status.CONNECT_INCOMPATIBLE_FORMAT);
        requireParameter(command.shortAt(QUEUE_ID) == queue.id, QUEUE_ID);
        // The size should count from 0, but jNVMf counts from 1.
        int size = command.shortAt(QUEUE_SIZE);
        requireParameter(size > 0 && size <= QueueRequest.MAX_DEPTH, QUEUE_SIZE);
        ByteBuffer data = transfer.dataFromHost(CONNECT_DATA_BYTES);
        if (data == null) {
            return;
        }
        String host = nqnAt(data, HOST_NQN);
        String wanted = nqnAt(data, SUBSYSTEM_NQN);
        boolean discovery = wanted.equals(DataPages.DISCOVERY_NQN);
        if (!discovery && !wanted.equals(pages.nqn)) {
            log.accept(queue + " asks for " + wanted + ", but this is " + pages.nqn);
            throw new CommandRefusal(Status.CONNECT_INVALID_PARAMETER, IN_DATA | SUBSYSTEM_NQN);
        }
        int controllerId = data.getChar(CONTROLLER_ID);
        Controller controller;
        if (queue.id == 0) {
            requireParameter(controllerId == ANY_CONTROLLER, IN_DATA | CONTROLLER_ID);
            controller = new Controller(nextControllerId(), host, discovery, queue, pages, blocks);
            controller.setKeepAlive(command.dword(12));
            controllers.put(controller.id, controller);
        } else {
            controller = controllers.get(controllerId);
            if (controller == null || controller.discovery || discovery) {
                throw new CommandRefusal(Status.CONNECT_INVALID_PARAMETER, IN_DATA | CONTROLLER_ID);
            }
            requireParameter(controller.host.equals(host), IN_DATA | HOST_NQN);
            controller.addIoQueue(queue);
        }
        queue.controller = controller;
        log.accept(queue + " connected: controller " + controller.id + (discovery ? " (discovery)" : "") + ", " + host);
        queue.respond(transfer, controller.id);
    }

    private static void requireParameter(boolean holds, int field) throws CommandRefusal {
        if (!holds) {
            throw new CommandRefusal(Status.CONNECT_INVALID_PARAMETER, field);
        }
    }

    /** Reads a name that ends with a zero byte. It goes into the log, so it may hold no control character. */
    private static String nqnAt(ByteBuffer data, int offset) throws CommandRefusal {
        byte[] field = new byte[DataPages.MAX_NQN_BYTES + 1];
        data.get(offset, field);
        String text = new String(field, StandardCharsets.UTF_8);
        int end = text.indexOf(0);
        requireParameter(end > 0 && text.chars().limit(end).noneMatch(Character::isISOControl), IN_DATA | offset);
        return text.substring(0, end);
    }

    /** There are far more ids than queues, so one is always free. */
    private int nextControllerId() {
        do {
            lastControllerId = lastControllerId % LAST_CONTROLLER_ID + 1;
        } while (controllers.containsKey(lastControllerId));
        return lastControllerId;
    }

    void onClosed(HostQueue queue) {
        Controller controller = queue.controller;
        if (controller != null) {
            controller.onClosed(queue);
            if (queue.id == 0) {
                controllers.remove(controller.id);
            }
        }
    }

    /** Lets time pass for every keep-alive timer. */
    void age(long millis) {
        List.copyOf(controllers.values()).forEach(controller -> controller.age(millis));
    }
}
