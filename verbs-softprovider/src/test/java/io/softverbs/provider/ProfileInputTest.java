package io.softverbs.provider;

import static io.softverbs.provider.testing.Expect.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Capability;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.Verbs;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Profiles as people save them, and listings of ibv_devinfo as they paste them. */
class ProfileInputTest {
    private static final String SETTINGS = "base = rxe\nmax_qp_wr = 2048 # few\natomics = false\n";

    /** Made up in the layout of an mlx5 listing, with the numbers of the built-in profile. */
    private static final String CONNECTX6 = """
            hca_id: mlx5_0
                transport: InfiniBand (0)
                max_qp: 131072
                max_qp_wr: 32768
                device_cap_flags: 0xe5721c36
                    RC_RNR_NAK_GEN
                    XRC
                    Unknown flags: 0xe5620000
                max_sge: 30
                max_sge_rd: 30
                max_cq: 16777216
                max_cqe: 4194303
                max_mr: 16777216
                max_pd: 8388608
                max_qp_rd_atom: 16
                max_qp_init_rd_atom: 16
                atomic_cap: ATOMIC_HCA (1)
                max_mw: 16777216
                max_mcast_grp: 2097152
                max_mcast_qp_attach: 240
                max_ah: 2147483647
                max_srq: 8388608
                max_srq_wr: 32767
                max_srq_sge: 31
                completion timestamp_mask: 0x7fffffffffffffff
            """;

    @TempDir
    Path directory;

    private static String listing(String name) throws IOException {
        try (InputStream in = ProfileInputTest.class.getResourceAsStream("/devinfo/" + name + ".txt")) {
            return new String(in.readAllBytes(), StandardCharsets.UTF_8);
        }
    }

    private Profile read(String text) throws IOException {
        return Profile.read(Files.writeString(directory.resolve("saved.txt"), text));
    }

    /** Returns all that a device with this profile reports. */
    private static Map<String, Object> reported(Profile profile) {
        Map<String, Object> facts = new TreeMap<>(Map.of("equal keys", profile.hasEqualKeys()));
        try (Device device = DeviceOptions.loop().profile(profile).open()) {
            Stream.of(Limit.values()).forEach(limit -> facts.put(limit.name(), device.limit(limit)));
            Stream.of(Capability.values()).forEach(able -> facts.put(able.name(), device.supports(able)));
        }
        return facts;
    }

    static Stream<UnaryOperator<String>> waysToSave() {
        return Stream.of(
                text -> "\uFEFF" + text.replace("\n", "\r\n"),
                text -> text.replace('\n', '\r'),
                text -> text.toUpperCase(Locale.ROOT),
                text -> text.replace(" = ", "=").replace("\t", "").strip(),
                text -> "\n  " + text.replace("\t", "        ").replace("\n", " \t\n\n  "),
                text -> text.replace('\t', '\u00A0').replace(' ', '\u00A0'),
                text -> text.replace("2048", "2K"));
    }

    @ParameterizedTest
    @MethodSource("waysToSave")
    void lineEndsCaseAndSpacingGiveTheSameDevice(UnaryOperator<String> save) throws IOException {
        Profile meant = Profile.named("rxe").withLimit(Limit.MAX_QP_WR, 2048).withCapability(Capability.ATOMICS, false);
        assertEquals(reported(meant), reported(read(save.apply(SETTINGS))));
        assertEquals(reported(Profile.named("rxe")), reported(read(save.apply(listing("rxe")))));
    }

    @Test
    void aFileInUtf16IsRefusedByName() throws IOException {
        Path file = Files.writeString(directory.resolve("wide.txt"), SETTINGS, StandardCharsets.UTF_16);
        assertRefused(Errno.EINVAL, () -> Profile.read(file), "UTF-16");
    }

    /** The built-in profiles were found on the devices that printed these listings, which do not show the inline size. */
    @ParameterizedTest
    @ValueSource(strings = {"rxe", "siw"})
    void aListingGivesTheDeviceThatPrintedIt(String name) throws IOException {
        Profile builtIn = Profile.named(name);
        String pasted = "$ LANG=C ibv_devinfo -v\nlibibverbs: Warning: RLIMIT_MEMLOCK is 65536\n" + listing(name)
                + "max_inline_data = " + builtIn.limit(Limit.MAX_INLINE_DATA) + "\nroot@host:~# ";
        assertEquals(reported(builtIn), reported(read(pasted)));
    }

    @Test
    void limitsAboveTheEmulatorsAreCappedWithOneWarning() throws IOException {
        Path file = Files.writeString(directory.resolve("cx6.txt"), CONNECTX6);
        try (Device listed = Verbs.open("loop?profile=" + file);
                Device builtIn = Verbs.open("loop?profile=ConnectX6")) {
            assertLinesMatch(
                    List.of(".*cx6.txt.*capped: max_cq from 16777216 to 2097152, .*max_srq from 8388608 to 2097152"),
                    SoftDevice.of(listed).warnings());
            assertEquals(List.of(), SoftDevice.of(builtIn).warnings());
        }
        assertEquals(reported(Profile.named("connectx6")), reported(Profile.read(file)));
    }

    @Test
    void severalAdaptersMustBeAlike() throws IOException {
        String twins = CONNECTX6 + CONNECTX6.replace("mlx5_0", "mlx5_1");
        assertEquals(reported(Profile.named("connectx6")), reported(read(twins)));
        Path mixed = Files.writeString(directory.resolve("mixed.txt"), CONNECTX6 + listing("siw"));
        assertRefused(Errno.EINVAL, () -> Profile.read(mixed), "mlx5_0 and siw0", "-d");
    }

    @Test
    void aListingThatIsCutShortSaysWhatItLacks() throws IOException {
        String warning =
                read(CONNECTX6.substring(0, CONNECTX6.indexOf("max_srq_wr"))).warning();
        assertTrue(warning.contains("lacks max_srq_wr, max_srq_sge"), warning);
    }

    @Test
    void anEmptyFileIsTheDefaultProfileAndSaysSo() throws IOException {
        Profile empty = read("\n");
        assertEquals(reported(Profile.DEFAULT), reported(empty));
        assertTrue(empty.warning().contains("there is nothing"), empty.warning());
    }

    @Test
    void whatDriversLeaveOutOrOverflowStillGivesAUsableDevice() throws IOException {
        Profile profile =
                read(CONNECTX6.replace("max_sge_rd: 30", "max_sge_rd: 0").replace("2147483647", "-1"));
        assertEquals(reported(Profile.named("connectx6")), reported(profile));
    }

    @ParameterizedTest
    @ValueSource(strings = {"SUPPORT_RAW_PACKET", "SUPPORT_UD"})
    void aListingGivesLargeSendsOnlyIfDatagramsHaveThem(String queuePairs) throws IOException {
        String segmentation = "\ttso_caps:\n\t\tmax_tso:\t262144\n\t\tsupported_qp:\n\t\t\t" + queuePairs + "\n";
        assertEquals(
                queuePairs.equals("SUPPORT_UD"), read(CONNECTX6 + segmentation).supports(Capability.LSO));
    }

    @Test
    void aListingWithoutLimitsOrWithABadOneIsRefused() throws IOException {
        Path file = Files.writeString(directory.resolve("short.txt"), "hca_id:\trxe0\n\ttransport:\tInfiniBand (0)\n");
        assertRefused(Errno.EINVAL, () -> Profile.read(file), "short.txt", "only with -v");
        Files.writeString(file, CONNECTX6.replace("131072", "131,072"));
        assertRefused(Errno.EINVAL, () -> Profile.read(file), "max_qp of mlx5_0", "131,072");
    }
}
