package io.softverbs.examples.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Gid;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DevicesTest {
    @ParameterizedTest
    @CsvSource({
        "loop, loop",
        "loop?pcap=a.pcap, loop",
        "roce:127.0.0.1, roce:127.0.0.1:0",
        "roce:127.0.0.1:5000?loss=0.1&pcap=a.pcap&seed=3, roce:127.0.0.1:0?loss=0.1&seed=3",
        "' RoCE: lo : 5000 ? PCAP = a.pcap&seed=3', RoCE: lo :0?seed=3",
        "roce:[::1], roce:[::1]:0",
        "roce:[::1]:5000, roce:[::1]:0",
        "iwarp:127.0.0.1?rfc7306=true, iwarp:127.0.0.1?rfc7306=true"
    })
    void theSecondDeviceOfAPairTakesAFreePortAndRecordsNothing(String first, String second) {
        assertEquals(second, Devices.sibling(first));
    }

    @ParameterizedTest
    @CsvSource({
        "loop, 1, 3, loop",
        "ibv, 1, , ibv",
        "ibv:mlx5_0, , , ibv:mlx5_0",
        "ibv:mlx5_0, 2, 3, ibv:mlx5_0:2?gid=3",
        "IBV:mlx5_0:2?a=b, 2, 0, IBV:mlx5_0:2?a=b&gid=0"
    })
    void theFlagsForAPortAndAGidReachOnlyARealAdapter(String spec, Integer port, Integer gid, String expected) {
        assertEquals(expected, AdapterFlags.apply(spec, port, gid));
    }

    @ParameterizedTest
    @ValueSource(strings = {"loop", "ibv", "ibv:mlx5_0:1"})
    void aPortThatTheSpecRulesOutIsRefused(String spec) {
        assertTrue(assertThrows(Failure.class, () -> AdapterFlags.apply(spec, 2, null))
                .isUsage());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "::ffff:10.77.0.1",
                "fd77::1",
                "::1",
                "::",
                "fe80::",
                "1:0:0:2::3",
                "1:0:2:3:4:5:6:7",
                "1::2:0:0:3:4"
            })
    void gidsAreShownAsLinuxShowsThem(String gid) {
        assertEquals(gid, HexFields.describe(Gid.parse(gid)));
    }
}
