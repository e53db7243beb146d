package io.softverbs.provider;

import static io.softverbs.provider.testing.Expect.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Mtu;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.testing.ChildJvm;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DeviceSpecTest {
    @Test
    void eachOptionReachesItsSetting() {
        DeviceOptions roce = DeviceOptions.parse(
                "roce:[::1]:5000?mtu=512&pcap=a.pcap&loss=0.25&seed=-3&io=nio&rcvbuf=212992&check=true&latedma=true&profile=rxe");
        assertEquals("/[0:0:0:0:0:0:0:1]:5000", roce.address().toString());
        assertEquals(
                List.of(Mtu.MTU_512, Path.of("a.pcap"), 0.25, -3L, DeviceOptions.Io.NIO, 212_992, true, true, "rxe"),
                List.of(
                        roce.mtu(),
                        roce.pcap(),
                        roce.loss(),
                        roce.seed(),
                        roce.io(),
                        roce.receiveBuffer(),
                        roce.hasCheck(),
                        roce.hasLateDma(),
                        roce.profile().name()));
        DeviceOptions iwarp = DeviceOptions.parse("iwarp:localhost?rfc7306=true&crc=true");
        assertTrue(iwarp.hasRfc7306() && iwarp.hasCrc());
        assertEquals("mine", DeviceOptions.parse("loop?fabric=mine").fabric());
        assertEquals(4791, DeviceOptions.parse("roce:127.0.0.1").address().getPort());
    }

    private static List<Object> settings(String spec) {
        DeviceOptions options = DeviceOptions.parse(spec);
        return Arrays.asList(
                options.kind(),
                options.address(),
                options.profile().name(),
                options.mtu(),
                options.fabric(),
                options.pcap(),
                options.loss(),
                options.seed(),
                options.io(),
                options.receiveBuffer(),
                options.hasLateDma());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    ' LOOP '                                  | loop
                    'loop ? lateDma = TRUE & Seed = 0x10 '    | loop?latedma=true&seed=16
                    'loop?profile= RXE&MTU=1K'                | loop?profile=rxe&mtu=1024
                    loop?loss=7%                              | loop?loss=0.07
                    loop?loss=0.1 %                           | loop?loss=0.001
                    'RoCE: LocalHost : 5000?IO=Nio'           | roce:localhost:5000?io=nio
                    roce:127.0.0.1?rcvbuf=208k                | roce:127.0.0.1?rcvbuf=212992
                    roce:127.0.0.1?rcvbuf=4 MiB               | roce:127.0.0.1?rcvbuf=4194304
                    roce:127.0.0.1?rcvbuf=1GB                 | roce:127.0.0.1?rcvbuf=1073741824
                    iWARP:127.0.0.1                           | iwarp:127.0.0.1
                    """)
    void anUntidySpecMeansWhatTheTidyOneDoes(String untidy, String tidy) {
        assertEquals(settings(tidy), settings(untidy));
    }

    @Test
    void theKindThatPicksTheProviderIgnoresCaseAndSpacesToo() {
        try (Device device = Verbs.open(" Loop ?MTU=1k\r\n")) {
            assertEquals(Mtu.MTU_1024, device.queryPort().activeMtu());
        }
    }

    @Test
    void theNamesOfFilesAndFabricsStayAsTheyAre() {
        DeviceOptions options = DeviceOptions.parse("loop?PCAP= Runs/seed=3/A,n=2.pcap &fabric=Lab");
        assertEquals(Path.of("Runs/seed=3/A,n=2.pcap"), options.pcap());
        assertEquals("Lab", options.fabric());
        assertEquals(
                Path.of(System.getProperty("user.home"), "a.pcap"),
                DeviceOptions.parse("loop?pcap=~/a.pcap").pcap());
    }

    @Test
    void anInterfaceStandsForItsIpv4Address() throws IOException {
        String loopback = NetworkInterface.getByInetAddress(InetAddress.getLoopbackAddress())
                .getName();
        assertEquals(settings("roce:127.0.0.1:9"), settings("roce:" + loopback + ":9"));
        assertEquals(settings("iwarp:127.0.0.1"), settings("iwarp:" + loopback.toUpperCase(Locale.ROOT)));
    }

    /** The other JVM takes its names from a file, so that no name server is asked. */
    @Test
    void aHostNameStandsForItsAddressOnThisHost(@TempDir Path directory) throws IOException {
        Path hosts = Files.writeString(
                directory.resolve("hosts"), "203.0.113.9 node-1\n127.0.0.1 node-1\n203.0.113.9 peer\n");
        List<String> flags = List.of("-Djdk.net.hosts.file=" + hosts);
        try (ChildJvm jvm =
                new ChildJvm(entry -> true, flags, Resolver.class, "roce:Node-1", "iwarp:peer", "roce:nobody")) {
            assertLinesMatch(
                    List.of(
                            "127.0.0.1",
                            "'peer' is 203.0.113.9, but a device needs an address of this host.*127.0.0.1.*",
                            "'nobody' is neither an interface with an address nor a known host name.*127.0.0.1.*"),
                    jvm.remainingLines());
        }
    }

    static final class Resolver {
        public static void main(String[] specs) {
            for (String spec : specs) {
                try {
                    System.out.println(
                            DeviceOptions.parse(spec).address().getAddress().getHostAddress());
                } catch (VerbsException e) {
                    System.out.println(e.explanation());
                }
            }
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    roce                            | roce:ADDRESS[:PORT]
                    loop:1                          | roce:ADDRESS[:PORT]
                    roce:                           | not an IPv4 address
                    roce:127.0.0.256                | 127.0.0.256
                    roce:::1                        | brackets
                    roce:[::1                       | brackets
                    roce:0.0.0.0                    | one address of this host
                    roce:127.0.0.1:                 | whole number
                    roce:127.0.0.1:65536            | from 0 to 65535
                    iwarp:127.0.0.1:80              | each listener picks
                    loop?                           | name=value
                    loop?mtu                        | name=value
                    loop?mtu=256&                   | name=value
                    loop?mtu=256&mtu=512            | twice
                    loop?mut=256                    | the options are
                    loop?mtu=1500                   | 1500
                    loop?loss=101%                  | from 0 to 1
                    loop?loss=%                     | such as 0.05, or 5%
                    loop?loss=0,1                   | such as 0.05, or 5%
                    loop?MTU=256&mtu=512            | twice
                    loop?pcap=c.pcap,loss=0.1       | put & between options
                    loop?pcap=c.pcap?loss=0.1       | put & between options
                    loop?pcap=c.pcap; Loss = 0.1    | put & between options
                    loop?fabric=a latedma=true      | put & between options
                    loop?profile=rxe,mtu=256        | put & between options
                    roce:127.0.0.1,loss=0.1         | follows a question mark
                    roce:127.0.0.1&loss=0.1         | follows a question mark
                    roce:0.0.0.0                    | 127.0.0.1 (
                    iwarp:[::]                      | 127.0.0.1 (
                    roce:*                          | 127.0.0.1 (
                    roce:127.0.0.1?rcvbuf=4G        | rcvbuf is 4G; it must be from
                    roce:127.0.0.1?rcvbuf=1.5M      | whole number
                    roce:127.0.0.1?rcvbuf=M         | whole number
                    loop?loss=5                     | from 0 to 1
                    loop?loss=NaN                   | from 0 to 1
                    loop?seed=1.5                   | whole number
                    loop?check=yes                  | true or false
                    loop?io=nio                     | is for roce and iwarp
                    loop?crc=true                   | is for iwarp
                    iwarp:127.0.0.1?loss=0.1        | is for loop and roce
                    roce:127.0.0.1?fabric=a         | is for loop
                    roce:127.0.0.1?io=uring         | auto, nio or epoll
                    roce:127.0.0.1?rcvbuf=1         | at least 65536
                    """)
    void aBadSpecSaysWhatIsWrong(String spec, String phrase) {
        assertRefused(Errno.EINVAL, () -> DeviceOptions.parse(spec), phrase);
    }
}
