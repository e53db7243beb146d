package io.softverbs.examples.nvme;

import static io.softverbs.examples.nvme.ScriptedQueue.HOST;
import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.softverbs.api.Device;
import io.softverbs.api.Verbs;
import io.softverbs.api.cm.ServiceAddress;
import io.softverbs.examples.testing.Run;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NvmeTargetCommandTest {
    private static final String SPEC = "iwarp:127.0.0.1";
    private static final String COMMAND = "nvme-target -p 0 -d " + SPEC + " ";
    private static final String NAME = "nqn.2026-02.org.example:disk";

    @TempDir
    Path folder;

    private static ScriptedQueue connect(Device device, Run target, int queueId, int keepAliveMillis) throws Exception {
        ScriptedQueue queue =
                new ScriptedQueue(device, queueId).open(ServiceAddress.of("127.0.0.1", target.awaitPort()));
        queue.call(queue.connectCommand(NAME, HOST, queueId == 0 ? 0xFFFF : 1, keepAliveMillis))
                .ok();
        if (queueId == 0 && keepAliveMillis == 0) {
            queue.call(queue.setProperty(0x14, TargetFixture.ENABLE)).ok();
        }
        return queue;
    }

    @Test
    void aFileKeepsItsBlocksSizeAndIdentityOverARestart() throws Exception {
        Path file = folder.resolve("disk.img");
        String flags = "--nqn " + NAME + " --file " + file;
        byte[] bytes = new byte[1024];
        new Random(1).nextBytes(bytes);
        byte[] identity;
        try (Device device = Verbs.open(SPEC);
                Run target = Run.start(COMMAND + flags + " --size 1M")) {
            ScriptedQueue admin = connect(device, target, 0, 0);
            admin.call(admin.identify(3, 1)).ok();
            identity = admin.bytes(4, 16);
            ScriptedQueue io = connect(device, target, 1, 0);
            io.data.put(0, bytes);
            io.call(io.write(3, 2)).ok();
            io.call(io.flush()).ok();
            assertContains(Run.error(1, COMMAND + flags), "cannot serve " + file, "is locked");
        }
        assertArrayEquals(bytes, Arrays.copyOfRange(Files.readAllBytes(file), 1536, 2560));
        assertFalse(Arrays.equals(new byte[16], identity));
        try (Device device = Verbs.open(SPEC);
                Run target = Run.start(COMMAND + flags + " --size 512")) {
            ScriptedQueue admin = connect(device, target, 0, 0);
            admin.call(admin.identify(3, 1)).ok();
            assertArrayEquals(identity, admin.bytes(4, 16));
            ScriptedQueue io = connect(device, target, 1, 0);
            io.call(io.read(3, 2)).ok();
            assertArrayEquals(bytes, io.bytes(0, 1024));
        }
        assertEquals(1 << 20, Files.size(file));
    }

    @Test
    void itsTimerEndsASilentHost() throws Exception {
        try (Device device = Verbs.open(SPEC);
                Run target = Run.start(COMMAND + "--size 64K --nqn " + NAME)) {
            connect(device, target, 0, 1).expectDisconnect();
            assertContains(target.err(), "serving 65536 bytes of memory as " + NAME);
        }
    }

    @Test
    void wrongFlagsAreRefusedAndCreateNothing() throws Exception {
        Path absent = folder.resolve("absent");
        assertContains(Run.error(2, COMMAND), "--size", "--file");
        assertContains(Run.error(2, COMMAND + "--size 1000 --file " + absent), "multiple of 512");
        assertContains(Run.error(2, COMMAND + "--file " + absent), "does not exist");
        assertContains(Run.error(2, COMMAND + "--file " + Files.createFile(folder.resolve("empty"))), "one block");
        assertContains(Run.error(1, COMMAND + "--file " + folder), folder.toString());
        assertContains(Run.error(1, COMMAND + "--size 100000G"), "-Xmx");
        assertContains(Run.error(2, COMMAND + "--size 1M --nqn disk"), "nqn.YYYY-MM");
        assertContains(Run.error(2, COMMAND + "--size 1M --nqn " + NAME + "k".repeat(200)), "223");
        assertContains(Run.error(2, "nvme-target --size 1M -d loop"), "no host can reach");
        assertFalse(Files.exists(absent));
    }
}
