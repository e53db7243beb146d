package io.softverbs.examples.nvme;

import static io.softverbs.examples.nvme.ScriptedQueue.DEPTH;
import static io.softverbs.examples.nvme.ScriptedQueue.DISCOVERY;
import static io.softverbs.examples.nvme.ScriptedQueue.HOST;
import static io.softverbs.examples.nvme.ScriptedQueue.NQN;
import static io.softverbs.examples.nvme.ScriptedQueue.inCapsule;
import static io.softverbs.examples.nvme.ScriptedQueue.privateData;
import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.VerbsException;
import io.softverbs.api.cm.Connection;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.examples.nvme.ScriptedQueue.Response;
import io.softverbs.examples.nvme.TargetFixture.Host;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** The target against a scripted host, which is sometimes wrong or hostile. */
@ParameterizedClass
@ValueSource(strings = {"loop", "roce:127.0.0.1:0", "iwarp:127.0.0.1", "simulated roce?loss=0.02", "simulated iwarp"})
class NvmeTargetTest {
    private static final int BLOCKS = 2048;

    @Parameter
    String spec;

    private final Random random = new Random(1);
    private final List<String> storeCalls = new CopyOnWriteArrayList<>();
    private volatile boolean storeFails;
    private TargetFixture fixture;
    private Host host;
    private ScriptedQueue admin;
    private ScriptedQueue io;

    @BeforeEach
    void connect() throws InterruptedException {
        fixture = new TargetFixture(spec, watched(new MemoryStore(BLOCKS * 512)));
        host = fixture.host(0);
        admin = host.admin();
        io = host.io();
    }

    private BlockStore watched(BlockStore store) {
        return (BlockStore) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {BlockStore.class}, (proxy, method, arguments) -> {
                    if (Set.of("read", "write", "flush").contains(method.getName())) {
                        storeCalls.add(method.getName());
                        if (storeFails) {
                            throw new IOException("the disk is broken");
                        }
                    }
                    return method.invoke(store, arguments);
                });
    }

    @AfterEach
    void stop() {
        fixture.close();
    }

    private byte[] randomBytes(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }

    private void assertServes(ScriptedQueue writer, ScriptedQueue reader, long block, int blocks) throws Exception {
        byte[] bytes = randomBytes(512 * blocks);
        writer.data.put(0, bytes);
        writer.call(writer.write(block, blocks)).ok();
        reader.data.put(0, new byte[bytes.length]);
        reader.call(reader.read(block, blocks)).ok();
        assertArrayEquals(bytes, reader.bytes(0, bytes.length));
    }

    @Test
    void describesItsControllerAndNamespace() throws Exception {
        assertEquals(255, admin.call(admin.getProperty(0x00, 8)).ok() & 0xFFFF);
        assertEquals(1, admin.call(admin.getProperty(0x1C, 4)).ok());
        admin.call(admin.identify(1, 0)).ok();
        assertEquals(host.controller(), admin.data.getChar(78));
        assertEquals(NQN, admin.text(768, 256));
        assertEquals(1, admin.data.get(525), "a volatile write cache, without which Linux sends no flush");
        admin.call(admin.identify(2, 0)).ok();
        assertEquals(1, admin.data.getLong(0));
        admin.call(admin.identify(0, 1)).ok();
        assertEquals(BLOCKS, admin.data.getLong(0));
        assertEquals(9, admin.data.get(130));
        assertEquals(
                0x000F000F, admin.call(admin.command(0x09, 0).putInt(40, 7)).ok());
    }

    @Test
    void discoveryListsTheSubsystemAndServesNoBlocks() throws Exception {
        ScriptedQueue discovery = fixture.queue(0);
        int controller = (int) discovery
                .call(discovery.connectCommand(DISCOVERY, HOST, 0xFFFF, 0))
                .ok();
        discovery.call(discovery.setProperty(0x14, TargetFixture.ENABLE)).ok();
        discovery.call(discovery.logPage(0x70, 0, 20)).ok();
        assertEquals(1, discovery.data.getLong(8));
        discovery.call(discovery.logPage(0x70, 1024, 4096)).ok();
        assertEquals(NQN, discovery.text(256, 256));
        assertEquals(String.valueOf(fixture.target.address().port()), discovery.text(32, 32));
        assertEquals(fixture.target.address().host().getHostAddress(), discovery.text(512, 256));
        assertArrayEquals(new byte[3072], discovery.bytes(1024, 3072));
        discovery.expect(0x002, discovery.identify(0, 1));
        ScriptedQueue second = fixture.queue(1);
        second.expect(0x182, second.connectCommand(NQN, HOST, controller, 0));
        fixture.pass(Duration.ofSeconds(121));
        discovery.expectDisconnect();
    }

    @Test
    void whatOneQueueWritesOthersRead() throws Exception {
        ScriptedQueue second = fixture.ioQueue(16, host.controller());
        assertServes(io, second, 0, 1);
        assertServes(second, fixture.host(0).io(), 101, 256);
        assertServes(second, io, BLOCKS - 9, 9);
        byte[] carried = randomBytes(4096);
        io.call(inCapsule(io.write(5, 8), carried)).ok();
        second.call(second.read(5, 8)).ok();
        assertArrayEquals(carried, second.bytes(0, 4096));
    }

    @Test
    void answersAFullQueueOfCommandsAgainAndAgain() throws Exception {
        for (int round = 0; round < 8; round++) {
            byte[] bytes = randomBytes(DEPTH * 8192);
            io.data.put(0, bytes);
            fillQueue(true);
            io.data.put(0, new byte[bytes.length]);
            fillQueue(false);
            assertArrayEquals(bytes, io.bytes(0, bytes.length));
        }
    }

    private void fillQueue(boolean writes) throws InterruptedException {
        Set<Integer> outstanding = new HashSet<>();
        for (int i = 0; i < DEPTH; i++) {
            ByteBuffer command = writes ? io.write(16L * i, 16) : io.read(16L * i, 16);
            outstanding.add(io.post(command.putLong(24, command.getLong(24) + 8192L * i)));
        }
        while (!outstanding.isEmpty()) {
            Response response = io.awaitResponse();
            response.ok();
            assertTrue(outstanding.remove(response.commandId()));
        }
    }

    @Test
    void flushForcedWriteAndShutdownReachTheStoreBeforeTheResponse() throws Exception {
        io.call(io.write(0, 1)).ok();
        assertEquals(List.of("write"), storeCalls);
        io.call(io.flush()).ok();
        io.call(io.write(0, 1).putInt(48, 1 << 30)).ok();
        admin.call(admin.setProperty(0x14, TargetFixture.ENABLE | 1 << 14)).ok();
        assertEquals(List.of("write", "flush", "write", "flush", "flush"), storeCalls);
        assertEquals(0b1001, admin.call(admin.getProperty(0x1C, 4)).ok());
    }

    @Test
    void aFailingStoreGivesMediaErrors() throws Exception {
        storeFails = true;
        io.expect(0x280, io.write(0, 1));
        io.expect(0x280, io.flush());
        io.expect(0x281, io.read(0, 1));
        assertContains(fixture.log.toString(), "cannot read memory: the disk is broken");
        storeFails = false;
        assertServes(io, io, 0, 1);
    }

    @Test
    void wrongIoCommandsGetTheirStatusAndTouchNothing() throws Exception {
        for (int opcode : new int[] {0x04, 0x09, 0x7F, 0x81, 0xFF}) {
            io.expect(0x001, io.command(opcode, 512).putInt(4, 1).put(4, (byte) 4));
        }
        for (byte opcode : new byte[] {1, 2}) {
            for (long block : new long[] {BLOCKS - 1, BLOCKS, -1, Long.MAX_VALUE, Long.MIN_VALUE, 1L << 55}) {
                io.expect(0x080, io.read(block, 2).put(0, opcode));
            }
            io.expect(0x00B, io.read(0, 1).put(0, opcode).putInt(4, 2));
            io.expect(0x00B, io.read(0, 1).put(0, opcode).putInt(4, -1));
            io.expect(0x002, io.read(0, 257).put(0, opcode));
            io.expect(0x002, io.read(0, 1).put(0, opcode).put(1, (byte) 0x41));
            io.expect(0x00F, io.read(0, 1).put(0, opcode).putInt(48, 1));
            io.expect(0x00F, io.read(0, 2).put(0, opcode).putInt(48, 0));
            for (int type : new int[] {0x00, 0x10, 0x20, 0x41, 0x5A}) {
                io.expect(0x011, io.read(0, 1).put(0, opcode).put(39, (byte) type));
            }
        }
        io.expect(0x00B, io.flush().putInt(4, 0));
        io.expect(0x011, inCapsule(io.read(0, 1), new byte[512]));
        io.expect(0x00F, inCapsule(io.write(0, 2), new byte[512]));
        io.expect(0x00F, inCapsule(io.write(0, 2), new byte[512]).putInt(32, 1024));
        io.expect(0x00F, inCapsule(io.write(0, 1), new byte[512]).putLong(24, 1));
        io.expect(0x016, inCapsule(io.write(0, 1), new byte[512]).putLong(24, 513));
        io.expect(0x016, inCapsule(io.write(0, 1), new byte[512]).putLong(24, -64));
        assertEquals(List.of(), storeCalls);
        assertServes(io, io, 0, 1);
    }

    @Test
    void wrongAdminCommandsGetTheirStatus() throws Exception {
        admin.expect(0x001, admin.command(0x80, 0));
        admin.expect(0x001, admin.command(0x7F, 0).put(4, (byte) 5));
        admin.expect(0x002, admin.getProperty(0x00, 4));
        admin.expect(0x002, admin.getProperty(0x1000, 4));
        admin.expect(0x002, admin.setProperty(0x1C, 0));
        admin.expect(0x002, admin.identify(6, 0));
        admin.expect(0x00B, admin.identify(0, 2));
        admin.expect(0x00F, admin.identify(1, 0).putShort(32, (short) 64));
        admin.expect(0x109, admin.logPage(0x70, 0, 1024));
        admin.expect(0x002, admin.logPage(2, 516, 4));
        admin.expect(0x002, admin.logPage(2, -4, 4));
        admin.expect(0x002, admin.logPage(2, 0, 4).putInt(42, -1));
        admin.expect(0x002, admin.command(0x09, 0).putInt(40, 7).putInt(44, -1));
        admin.expect(0x00C, admin.connectCommand(NQN, HOST, 0xFFFF, 0));
        admin.post(admin.command(0x0C, 0));
        admin.expect(0x105, admin.command(0x0C, 0));
        admin.call(admin.identify(1, 0)).ok();
    }

    @Test
    void aWrongConnectNamesTheFieldAtFault() throws Exception {
        ScriptedQueue queue = fixture.queue(0);
        queue.expect(0x00C, queue.identify(1, 0));
        queue.expect(0x180, queue.connectCommand(NQN, HOST, 0xFFFF, 0).putShort(40, (short) 1));
        assertField(0x10100, queue.call(queue.connectCommand(NQN + "2", HOST, 0xFFFF, 0)));
        assertField(0x10100, queue.call(queue.connectCommand("x".repeat(256), HOST, 0xFFFF, 0)));
        assertField(0x10200, queue.call(queue.connectCommand(NQN, "", 0xFFFF, 0)));
        assertField(0x10200, queue.call(queue.connectCommand(NQN, "a\033[2J", 0xFFFF, 0)));
        assertField(0x10010, queue.call(queue.connectCommand(NQN, HOST, host.controller(), 0)));
        assertField(42, queue.call(queue.connectCommand(NQN, HOST, 0xFFFF, 0).putShort(42, (short) 1)));
        assertField(44, queue.call(queue.connectCommand(NQN, HOST, 0xFFFF, 0).putShort(44, (short) 0)));
        int disabled =
                (int) queue.call(queue.connectCommand(NQN, HOST, 0xFFFF, 0)).ok();
        queue.expect(0x00C, queue.identify(1, 0));

        ScriptedQueue intruder = fixture.queue(1);
        intruder.expect(0x00C, intruder.write(0, 1));
        assertField(0x10010, intruder.call(intruder.connectCommand(NQN, HOST, 999, 0)));
        assertField(0x10200, intruder.call(intruder.connectCommand(NQN, HOST + "2", host.controller(), 0)));
        intruder.expect(0x00C, intruder.connectCommand(NQN, HOST, host.controller(), 0));
        intruder.expect(0x00C, intruder.connectCommand(NQN, HOST, disabled, 0));
        intruder.connection.close();
        assertServes(io, io, 0, 1);
    }

    private static void assertField(int field, Response response) {
        assertEquals(0x182, response.status());
        assertEquals(field, response.result());
    }

    @Test
    void aWrongRequestForAQueueIsRejectedWithItsReason() {
        assertRejected(2, privateData(1, 0, 32, 31));
        assertRejected(3, privateData(0, 17, 32, 31));
        assertRejected(4, privateData(0, 0, 32, 0));
        assertRejected(4, privateData(0, 1, 32, 0xFFFF));
        assertRejected(5, privateData(0, 0, 0, 31));
        // RoCE pads private data with zeros.
        assertRejected(spec.contains("iwarp") ? 1 : 4, new byte[0]);
    }

    private void assertRejected(int reason, byte[] privateData) {
        Connection connection = new ScriptedQueue(fixture.hostDevice, 0).connection;
        ConnectionParameters parameters = new ConnectionParameters().privateData(privateData);
        assertThrows(VerbsException.class, () -> connection.connect(fixture.target.address(), parameters));
        assertEquals(reason, connection.remoteParameters().privateData()[2]);
    }

    @Test
    void queuesThatNeverConnectUseUpTheLimitOnlyForAWhile() throws Exception {
        List<ScriptedQueue> idle = new ArrayList<>();
        while (idle.size() < NvmeTarget.MAX_QUEUES - 2) {
            idle.add(fixture.queue(0));
        }
        assertRejected(6, privateData(0, 0, 32, 31));
        fixture.pass(Duration.ofSeconds(31));
        idle.get(0).expectDisconnect();
        assertServes(io, fixture.host(0).io(), 0, 1);
    }

    @Test
    void aFaultOfTheTransportEndsOnlyThatQueue() throws Exception {
        for (int fault = 0; fault < 5; fault++) {
            ScriptedQueue queue = fixture.ioQueue(2 + fault, host.controller());
            ByteBuffer write = queue.write(0, 1);
            queue.post(
                    switch (fault) {
                        case 0 -> write.limit(63);
                        case 1 -> write.limit(64 + 4096 + 1);
                        case 2 -> write.putInt(35, ~write.getInt(35));
                        case 3 -> write.putLong(24, -256);
                        default -> queue.read(0, 1).putLong(24, 8);
                    });
            queue.expectDisconnect();
        }
        assertEquals(List.of("read"), storeCalls);
        assertServes(io, io, 0, 1);
    }

    @Test
    void randomCommandsAreAllAnswered() throws Exception {
        for (int i = 0; i < 400; i++) {
            ScriptedQueue queue = i % 2 == 0 ? admin : io;
            int[] opcodes = {0x00, 0x01, 0x02, 0x06, 0x08, 0x09, 0x0A, 0x18, 0x7F};
            ByteBuffer command = queue.command(opcodes[random.nextInt(opcodes.length)], 512 << random.nextInt(4));
            command.putInt(4, 1).putInt(40, random.nextInt(4));
            for (int changes = random.nextInt(4); changes > 0; changes--) {
                command.put(39 + random.nextInt(25), (byte) (random.nextBoolean() ? 1 : random.nextInt()));
            }
            queue.call(command);
        }
        assertServes(io, io, 0, 1);
    }

    @Test
    void aHostThatStopsItsKeepAliveIsEndedAndOthersCarryOn() throws Exception {
        Host timed = fixture.host(5000);
        for (int i = 0; i < 3; i++) {
            fixture.pass(Duration.ofSeconds(5));
            timed.admin().call(timed.admin().command(0x18, 0)).ok();
        }
        fixture.pass(Duration.ofSeconds(5));
        assertServes(timed.io(), io, 0, 1);
        fixture.pass(NvmeTarget.TICK);
        timed.admin().expectDisconnect();
        timed.io().expectDisconnect();
        assertContains(fixture.log.toString(), "no keep-alive came for 5000 ms");
        assertServes(io, io, 0, 1);
    }

    @Test
    void aResetOrTheEndOfTheAdminQueueEndsTheIoQueues() throws Exception {
        admin.call(admin.setProperty(0x14, 0)).ok();
        io.expectDisconnect();
        admin.call(admin.setProperty(0x14, TargetFixture.ENABLE)).ok();
        ScriptedQueue again = fixture.ioQueue(1, host.controller());
        admin.connection.close();
        again.expectDisconnect();
    }

    @Test
    void aHostCannotFloodTheLogOrHideAFailingDisk() throws Exception {
        ScriptedQueue queue = fixture.queue(0);
        int lines = fixture.log.size() + LimitedLog.BURST + 10;
        for (int i = 0; i < LimitedLog.BURST + 10; i++) {
            queue.expect(0x182, queue.connectCommand(NQN + "2", HOST, 0xFFFF, 0));
        }
        assertEquals(LimitedLog.BURST, fixture.log.size());
        storeFails = true;
        io.expect(0x280, io.write(0, 1));
        fixture.pass(NvmeTarget.TICK);
        fixture.host(0);
        assertContains(
                String.join("\n", fixture.log.subList(LimitedLog.BURST, LimitedLog.BURST + 3)),
                "the disk is broken",
                "lines left out: " + (lines - LimitedLog.BURST),
                "connected");
    }

    @Test
    void afterAFailedFlushNoHostIsToldThatItsWritesAreSafe() throws Exception {
        ScriptedQueue other = fixture.host(0).io();
        other.call(other.write(0, 1)).ok();
        storeFails = true;
        io.expect(0x280, io.flush());
        storeFails = false;
        other.expect(0x280, other.flush());
        other.call(other.read(0, 1)).ok();
    }
}
