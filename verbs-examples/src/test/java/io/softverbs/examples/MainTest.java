package io.softverbs.examples;

import static io.softverbs.examples.testing.Run.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.Limit;
import io.softverbs.api.Mtu;
import io.softverbs.api.Verbs;
import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.testing.Run;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.ServerSocket;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine;

class MainTest {
    static Set<String> commands() {
        return new CommandLine(Main.class).getSubcommands().keySet();
    }

    @Test
    void withNoCommandItListsThemAndExitsWith2() {
        try (Run run = Run.start("")) {
            assertEquals(2, run.status());
            assertContains(run.err(), "devinfo", "rc-pingpong", "example", "perf");
        }
    }

    @ParameterizedTest
    @MethodSource("commands")
    void everyHelpHasAnExampleThatParses(String command) {
        Matcher example = Pattern.compile("Examples?:\\R +softverbs (" + command + "\\b.*)")
                .matcher(Run.output(command + " --help"));
        assertTrue(example.find());
        new CommandLine(Main.class)
                .registerConverter(Mtu.class, text -> Mtu.ofBytes(Integer.parseInt(text)))
                .parseArgs(example.group(1).replace("'", "").split(" "));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            pingpong                          | no command 'pingpong'; the commands are devinfo
            rc-pingpong --bogus               | --bogus
            rc-pingpong a b                   | 'b' is one argument too many
            rc-pingpong -s                    | --size
            rc-pingpong -s big                | 'big'
            rc-pingpong -s -1                 | -s is -1; it must be from 0 to 1073741824
            rc-pingpong -n 0                  | -n is 0; it must be from 1
            rc-pingpong -m 1500               | '1500' is not 256, 512, 1024, 2048 or 4096
            rc-pingpong -p 65536              | the port is 65536; it must be from 0 to 65535
            rc-pingpong -p 0 127.0.0.1        | the port is 0; it must be from 1 to 65535
            rc-pingpong -i 2                  | -i is 2; it must be 1
            rc-pingpong --timeout 0           | --timeout is 0
            rc-pingpong 127.0.0.1@x           | is not HOST or HOST@UDP_PORT
            rc-pingpong --pair 127.0.0.1      | takes no host
            rc-pingpong -d loop 127.0.0.1     | takes no host
            rc-pingpong -d mlx5_0             | there is no device 'mlx5_0'; the kinds are
            rc-pingpong -d loop?colour=red    | colour
            rc-pingpong -d loop -r 99999999   | -r is 99999999; it must be from 1 to 32768
            rc-pingpong -d loop -R -m 512     | -m does not go with the connection manager
            ud-pingpong -d loop -s 4097       | -s is 4097, but a datagram holds at most the port's MTU of 4096
            ud-pingpong -m 1024               | -m
            srq-pingpong -q 257               | -q is 257; it must be from 1 to 256
            srq-pingpong -r 15                | -r is 15, but each of the 16 queue pairs needs a receive
            xrc-pingpong --pair -c 2          | in a pair, -c is 2; it must be 1
            devinfo -d roce                   | roce
            example nothing                   | no example 'nothing'; the examples are
            perf                              | TEST
            perf send                         | no test 'send'; the tests are send-lat
            perf send-lat -s 0                | -s is 0; it must be from 1
            perf send-lat -s 4G               | '4G' is out of range
            perf send-lat -s 1.5K             | '1.5K' is not a whole number of bytes
            perf send-lat -i 2                | -i is 2; it must be 1
            perf send-lat -c UD               | measures only RC
            perf send-lat -n 0                | -n is 0; it must be from 1
            perf send-lat -n 5 -D 1           | give one of them
            perf send-lat -D NaN              | -D is NaN
            perf send-lat --warmup -1         | --warmup is -1
            perf send-lat -l 2                | -l is for bandwidth tests
            perf send-lat -q 0                | -q is 0; it must be from 1
            perf send-lat --notify imm        | --notify is for write-lat and write-bw
            perf send-lat --perftest          | --perftest is for write-bw and read-bw
            perf atomic-lat -s 4              | -s is 4; it must be 8
            perf send-bw -t 0                 | -t is 0
            perf send-bw -t 8 -l 9            | -l is 9; it must be from 1 to 8
            perf send-bw -t 8 -Q 9            | -Q is 9; it must be from 1 to 8
            perf send-bw -l 4 -r 7            | -r is 7; it must be from 8
            perf send-bw --lso 4 -s 16        | with --lso, -s is 16; it must be from 17
            perf send-bw -d loop --lso 64     | the payload of one --lso request is
            perf send-bw -d loop -I 9999      | -I is 9999; it must be from 0 to 512
            perf send-bw -d loop -t 99999     | -t is 99999; it must be from 1 to 32768
            perf write-bw --lso 4             | --lso is for send-bw
            perf read-bw -d loop -R --perftest | neither -R nor iwarp
            """)
    void wrongUsageGetsOneLineAndStatus2(String arguments, String expected) {
        assertContains(Run.error(2, arguments), expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            perf write_bw -d LOOP -n 20 --warmup 0 -s 64K -F -i 1 -x 3 -c rc -S 0 -N | ' 65536 '
            perf ib_send_bw -d loop -n 20 --warmup 0 --size=1MiB --post-list 2       | ' 1048576 '
            PERF Send-Lat -d loop -n 20 --warmup 0 -m 1k --TX_DEPTH 8 --cpu-freq     | MTU 1024, TX depth 8
            ibv_rc_pingpong -d loop -n 10 -s 2k                                      | 40960 bytes
            rc-pingpong --pair -d RoCE:LocalHost:0 -n 10                             | 10 iters
            ibv_devinfo -d Loop?lateDma=TRUE                                         | max_qp_wr
            example Read_Write                                                       | ok
            """)
    void spellingsOfLinuxsToolsAreUnderstood(String arguments, String expected) {
        assertContains(Run.output(arguments), expected);
    }

    @Test
    void reportGbitsChangesTheUnitOfTheTable() {
        String shown = Run.output("perf write-bw -d loop -n 200 --warmup 0 --report_gbits --json");
        Matcher figures = Pattern.compile("(?s)Gb/sec.*\\n 65536 +200 +(\\S+).*\"mib_per_s\":([0-9.]+)")
                .matcher(shown);
        assertTrue(figures.find(), shown);
        assertEquals(
                Double.parseDouble(figures.group(2)) * 1_048_576 * 8 / 1e9,
                Double.parseDouble(figures.group(1)),
                0.006);
    }

    @Test
    void devinfoShowsTheLimitsOfTheChosenProfile() {
        try (Device device = Verbs.open("loop?profile=rxe")) {
            String shown = Run.output("devinfo -d loop?profile=rxe").replaceAll("[ \t]+", " ");
            assertContains(shown, "max_qp_wr: " + device.limit(Limit.MAX_QP_WR) + "\n", "state: PORT_ACTIVE (4)");
            assertContains(shown.substring(shown.indexOf("lacks:")), "XRC");
        }
    }

    @Test
    void devinfoShowsTheAddressOfANetworkDevice() {
        assertContains(
                Run.output("devinfo -v -d roce:127.0.0.1:0"), "hca_id:\troce:127.0.0.1:", "::ffff:127.0.0.1, RoCE v2");
        assertContains(Run.output("devinfo -d iwarp:127.0.0.1"), "iWARP (1)", "ATOMIC_NONE (0)");
    }

    @Test
    void aTakenUdpPortSuggestsAFreeOne() throws IOException {
        try (DatagramSocket taken = new DatagramSocket(0, Devices.LOCALHOST)) {
            String port = String.valueOf(taken.getLocalPort());
            assertContains(Run.error(1, "rc-pingpong -d roce:127.0.0.1:" + port), port, ":0");
        }
    }

    @Test
    void aTakenTcpPortSuggestsAFreeOne() throws IOException {
        try (ServerSocket taken = new ServerSocket(0, 1, Devices.LOCALHOST)) {
            String port = String.valueOf(taken.getLocalPort());
            assertContains(Run.error(1, "rc-pingpong -d loop -p " + port), port, "-p 0");
        }
    }
}
