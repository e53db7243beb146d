package io.softverbs.examples.nvme;

import static io.softverbs.examples.nvme.ScriptedQueue.NQN;
import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.examples.testing.AgainstLinux;
import io.softverbs.examples.testing.LinuxPeer;
import io.softverbs.examples.testing.Run;
import java.nio.file.Path;
import java.time.Duration;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Linux's NVMe host uses the target as a disk, and carries on after the target has been killed and started again. */
@AgainstLinux
class NvmeLinuxIT {
    // The namespace appears a moment after the connect.
    private static final String FIND_DISK =
            "until disk=$(ls /dev | grep -x 'nvme[0-9]*n[0-9]*'); do sleep 0.2; done; disk=/dev/$disk; ";

    @TempDir
    Path folder;

    @Test
    void onRxe() {
        keepsAFileSystem(LinuxPeer.rxe());
    }

    @Test
    void onSiw() {
        keepsAFileSystem(LinuxPeer.siw());
    }

    @Test
    void onSiwWithTwoPercentLoss() {
        LinuxPeer linux = LinuxPeer.siw();
        try (LinuxPeer.Loss loss = linux.dropPackets(2)) {
            keepsAFileSystem(linux);
            assertTrue(loss.dropped().stream().allMatch(count -> count > 0));
        }
    }

    private static String shell(LinuxPeer linux, String script) {
        try (Run run = linux.guest("set -e; " + script)) {
            return run.expectSuccess(Duration.ofMinutes(4));
        }
    }

    private void keepsAFileSystem(LinuxPeer linux) {
        int port = LinuxPeer.freshPort();
        String serve = "nvme-target -d " + linux.spec() + " -p " + port + " --file " + folder.resolve("disk.img");
        String address = " -t rdma -a " + LinuxPeer.HOST + " -s " + port;
        try {
            try (Run target = linux.softverbs(serve + " --size 32M")) {
                target.awaitPort();
                assertContains(shell(linux, "nvme discover" + address), NQN, LinuxPeer.HOST, "trsvcid: " + port);
                // The guest has one processor, so it takes a second I/O queue only if that is for writes.
                shell(linux, "nvme connect --nr-write-queues 1 --reconnect-delay 1 -n " + NQN + address);
                target.await(Pattern.compile("queue 2 of \\S+ connected"));
                shell(linux, FIND_DISK + """
                        mkfs.ext4 -q $disk; mkdir /run/disk /run/files; mount $disk /run/disk; cd /run/files
                        for size in 1 511 4096 4097 70000 131073 1000000 5000000; do
                          head -c $size /dev/urandom >file$size
                        done
                        cp -r /run/files /run/disk/; sync
                        cp file1000000 /run/disk/unsynced""");
            }
            try (Run target = linux.softverbs(serve)) {
                target.awaitPort();
                assertContains(shell(linux, FIND_DISK + """
                        umount /run/disk; blockdev --flushbufs $disk; e2fsck -fn $disk
                        mount -o ro $disk /run/disk; diff -r /run/files /run/disk/files
                        cmp /run/files/file1000000 /run/disk/unsynced
                        echo equal: $(ls /run/disk/files | wc -l)"""), "Pass 5", "equal: 8");
                shell(linux, "umount /run/disk; nvme disconnect -n " + NQN);
                target.await(Pattern.compile("queue 0 of \\S+ closed: its connection ended"));
            }
        } finally {
            shell(linux, "nvme disconnect-all; umount /run/disk || true; rm -rf /run/disk /run/files");
        }
    }
}
