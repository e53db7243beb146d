package io.softverbs.provider;

import static io.softverbs.provider.testing.Expect.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Errno;
import io.softverbs.api.Mtu;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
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
                    loop?loss=5%                    | from 0 to 1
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
