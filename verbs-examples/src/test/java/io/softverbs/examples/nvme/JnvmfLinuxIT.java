package io.softverbs.examples.nvme;

import static io.softverbs.examples.nvme.ScriptedQueue.NQN;
import static io.softverbs.examples.testing.Run.assertContains;

import io.softverbs.examples.testing.AgainstLinux;
import io.softverbs.examples.testing.LinuxPeer;
import io.softverbs.examples.testing.Run;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** jNVMf's own jar, under the DiSNI agent, as the host of this target and of Linux's. */
@AgainstLinux
class JnvmfLinuxIT {
    private static final String VERIFIED = "96 writes read back equal";

    private static List<String> jnvmf(String host, int port, String... properties) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-javaagent:../verbs-disni/target/softverbs-disni-agent.jar",
                "--add-exports=java.base/sun.nio.ch=ALL-UNNAMED",
                "-cp",
                "target/jnvmf/*"));
        command.addAll(List.of(properties));
        command.addAll(List.of("src/test/jnvmf/WriteAndReadBack.java", host, String.valueOf(port), NQN));
        return command;
    }

    @ParameterizedTest
    @ValueSource(strings = {"roce:127.0.0.1:0", "iwarp:127.0.0.1"})
    void throughThisTarget(String spec) {
        try (Run target = Run.spawn("nvme-target -p 0 --size 16M -d " + spec)) {
            Matcher address = target.await(Pattern.compile("client on \\S+:(\\d+)(?:@(\\d+))?\\R"));
            try (Run host = Run.process(jnvmf(
                    "127.0.0.1",
                    Integer.parseInt(address.group(1)),
                    "-Dsoftverbs.device=" + spec,
                    "-Dsoftverbs.disni.peerUdpPort=" + Objects.requireNonNullElse(address.group(2), "0")))) {
                assertContains(host.expectSuccess(), VERIFIED);
            }
        }
    }

    @Test
    void throughTheTargetOfLinuxOnSiw() {
        LinuxPeer linux = LinuxPeer.siw();
        int port = LinuxPeer.freshPort();
        String paths = "set -e; cd /sys/kernel/config/nvmet; disk=subsystems/" + NQN + "; ";
        linux.guest("mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config; " + paths
                        + """
                        mkdir $disk $disk/namespaces/1 ports/1; echo 1 >$disk/attr_allow_any_host
                        echo -n /dev/ram0 >$disk/namespaces/1/device_path; echo 1 >$disk/namespaces/1/enable
                        echo rdma >ports/1/addr_trtype; echo ipv4 >ports/1/addr_adrfam
                        echo %s >ports/1/addr_traddr; echo %d >ports/1/addr_trsvcid
                        ln -s $PWD/$disk ports/1/subsystems/""".formatted(linux.address(), port))
                .expectSuccess();
        List<String> command =
                jnvmf(linux.address(), port, "-Dsoftverbs.device=" + linux.spec(), "-Djnvmf.legacy=true");
        try (Run host = linux.host("jNVMf", command)) {
            assertContains(host.expectSuccess(), VERIFIED);
        } finally {
            linux.guest(paths + "rm ports/1/$disk; rmdir ports/1 $disk/namespaces/1 $disk")
                    .expectSuccess();
        }
    }
}
