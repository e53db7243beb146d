package io.softverbs.examples.nvme;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Access;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.Device;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.ServiceAddress;
import java.nio.ByteBuffer;
import java.time.Duration;

/** A host's end of one NVMe queue, which sends whatever a test says. It takes its numbers from the specification. */
final class ScriptedQueue {
    static final String NQN = "nqn.2026-01.io.softverbs:ram";
    static final String DISCOVERY = "nqn.2014-08.org.nvmexpress.discovery";
    static final String HOST = "nqn.2026-01.io.softverbs:host";
    static final int DEPTH = 32;
    static final Duration PATIENCE = Duration.ofSeconds(20);

    private static final int SLOT = 8192;

    /** The memory that keyed SGLs name. */
    final ByteBuffer data = ByteBuffer.allocateDirect(256 * 1024).order(LITTLE_ENDIAN);

    final Connection connection;
    private final int id;
    private final QueuePair queuePair;
    private final CompletionQueue sends;
    private final CompletionQueue receives;
    private final MemoryRegion dataRegion;
    private final MemoryRegion capsules;
    private final MemoryRegion responses;
    private int sent;

    /** What a response says. The status is the type and the code. */
    record Response(int status, long result, int commandId, int head) {
        long ok() {
            assertEquals(0, status, "the status");
            return result;
        }
    }

    ScriptedQueue(Device device, int id) {
        this.id = id;
        ProtectionDomain domain = device.allocateProtectionDomain();
        sends = device.createCompletionQueue(256);
        receives = device.createCompletionQueue(256);
        dataRegion = domain.register(data, Access.LOCAL_WRITE, Access.REMOTE_READ, Access.REMOTE_WRITE);
        capsules = domain.register(ByteBuffer.allocateDirect(DEPTH * SLOT));
        responses = domain.register(ByteBuffer.allocateDirect(DEPTH * 16), Access.LOCAL_WRITE);
        connection = Connection.create(device);
        queuePair = connection.createQueuePair(
                domain, QueuePairConfig.reliable(sends).receiveCq(receives));
        for (int slot = 0; slot < DEPTH; slot++) {
            postReceive(slot);
        }
    }

    static byte[] privateData(int format, int queueId, int receiveSize, int sendSize) {
        ByteBuffer fields = ByteBuffer.allocate(32).order(LITTLE_ENDIAN);
        for (int field : new int[] {format, queueId, receiveSize, sendSize}) {
            fields.putShort((short) field);
        }
        return fields.array();
    }

    ScriptedQueue open(ServiceAddress target) throws InterruptedException {
        connection.connect(target, new ConnectionParameters().privateData(privateData(0, id, DEPTH, DEPTH - 1)));
        return this;
    }

    private void postReceive(int slot) {
        queuePair.postReceive(new ReceiveRequest().id(slot).sge(responses, 16L * slot, 16));
    }

    /** Returns a command whose keyed SGL names the first bytes of {@link #data}. */
    ByteBuffer command(int opcode, int dataBytes) {
        ByteBuffer command = ByteBuffer.allocate(SLOT).order(LITTLE_ENDIAN).limit(64);
        command.put(0, (byte) opcode).put(1, (byte) 0x40).putLong(24, dataRegion.address());
        return command.putInt(32, dataBytes).putInt(35, dataRegion.remoteKey()).put(39, (byte) 0x40);
    }

    /** Makes a command carry its data. */
    static ByteBuffer inCapsule(ByteBuffer command, byte[] bytes) {
        command.limit(64 + bytes.length).put(64, bytes);
        return command.putLong(24, 0).putLong(32, bytes.length).put(39, (byte) 0x01);
    }

    ByteBuffer connectCommand(String subsystem, String host, int controller, int keepAliveMillis) {
        data.put(0, new byte[1024]).putShort(16, (short) controller);
        data.put(256, subsystem.getBytes(UTF_8)).put(512, host.getBytes(UTF_8));
        ByteBuffer command = command(0x7F, 1024).put(4, (byte) 1).putShort(42, (short) id);
        return command.putShort(44, (short) (DEPTH - 1)).putInt(48, keepAliveMillis);
    }

    ByteBuffer getProperty(int offset, int bytes) {
        return command(0x7F, 0).put(4, (byte) 4).putInt(40, bytes / 8).putInt(44, offset);
    }

    ByteBuffer setProperty(int offset, int value) {
        return command(0x7F, 0).putInt(44, offset).putInt(48, value);
    }

    ByteBuffer identify(int subject, int namespace) {
        return command(0x06, 4096).putInt(4, namespace).putInt(40, subject);
    }

    ByteBuffer logPage(int page, long offset, int bytes) {
        return command(0x02, bytes).putLong(40, (bytes / 4 - 1L) << 16 | page).putLong(48, offset);
    }

    ByteBuffer read(long block, int blocks) {
        return command(0x02, 512 * blocks).putInt(4, 1).putLong(40, block).putInt(48, blocks - 1);
    }

    ByteBuffer write(long block, int blocks) {
        return read(block, blocks).put(0, (byte) 0x01);
    }

    ByteBuffer flush() {
        return command(0x00, 0).putInt(4, 1);
    }

    /** Sends a command, and returns the id that it gave it. */
    int post(ByteBuffer command) {
        int commandId = sent++ & 0xFFFF;
        long offset = (long) (commandId % DEPTH) * SLOT;
        capsules.put(offset, command.duplicate());
        capsules.put(offset + 2, new byte[] {(byte) commandId, (byte) (commandId >> 8)});
        queuePair.postSend(
                new SendRequest().send().sge(capsules, offset, command.limit()).signaled());
        return commandId;
    }

    Response awaitResponse() throws InterruptedException {
        WorkCompletion completion = receives.awaitCompletion(PATIENCE);
        assertNotNull(completion, "no response came");
        assertEquals(16, completion.orThrow().byteLength());
        ByteBuffer entry = ByteBuffer.allocate(16).order(LITTLE_ENDIAN);
        responses.get(16 * completion.id(), entry);
        postReceive((int) completion.id());
        sends.awaitCompletion(PATIENCE).orThrow();
        assertEquals(id, entry.getChar(10));
        return new Response(entry.getChar(14) >> 1 & 0x7FF, entry.getLong(0), entry.getChar(12), entry.getChar(8));
    }

    Response call(ByteBuffer command) throws InterruptedException {
        int commandId = post(command);
        Response response = awaitResponse();
        assertEquals(commandId, response.commandId());
        assertEquals(sent % DEPTH, response.head());
        return response;
    }

    void expect(int status, ByteBuffer command) throws InterruptedException {
        assertEquals(
                Integer.toHexString(status), Integer.toHexString(call(command).status()));
    }

    void expectDisconnect() throws InterruptedException {
        assertTrue(connection.awaitDisconnect(PATIENCE), "the target left the queue open");
    }

    byte[] bytes(int offset, int length) {
        byte[] bytes = new byte[length];
        data.get(offset, bytes);
        return bytes;
    }

    String text(int offset, int length) {
        return new String(bytes(offset, length), UTF_8).trim();
    }
}
