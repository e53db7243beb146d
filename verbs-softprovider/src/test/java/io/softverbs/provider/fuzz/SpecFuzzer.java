package io.softverbs.provider.fuzz;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Device;
import io.softverbs.api.Endpoint;
import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.QueuePairState;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.DeviceOptions;
import io.softverbs.provider.Profile;
import io.softverbs.provider.sim.SimulatedEnd;
import io.softverbs.provider.sim.Simulation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * Fuzzes the parsers of text: device specs, profiles, endpoints and GIDs. Each may refuse only with EINVAL, and a spec
 * that is accepted must give a working device.
 */
public final class SpecFuzzer {
    private static final String[] WORDS = ("loop? roce:127.0.0.1? iwarp:[::1]? loop roce: iwarp: 127.0.0.1 localhost "
                    + "[fe80::1%1] ::ffff: :4791 & / profile=rxe profile=siw mtu=256 mtu= 1024 fabric= pcap= loss= 0.5 "
                    + "NaN seed= check= latedma= rfc7306= crc= true false io= nio rcvbuf= 65536 9223372036854775808 -1 "
                    + "é ::1/1/2/3/256 \n \nbase=rxe \nmax_qp_wr= \nmax_sge= \nmax_cqe= \natomics= \nequal_keys="
                    + " K % , \nhca_id: \nmax_qp: \nmax_sge: \nmax_sge_rd: \ndevice_cap_flags: 0x")
            .split(" ");
    private static final Pattern NAMES_A_FILE = Pattern.compile("(?i:profile)(?!=(default|rxe|siw)(&|\\z))");
    private static final Pattern NAMES_A_HOST = Pattern.compile("^[^:?]*:(?!localhost([:?]|\\z))[^\\[:?]*\\p{L}");

    private SpecFuzzer() {}

    /** A byte is a character or, from 0x80 up, a word of the grammar. What follows the first line is a profile. */
    public static void fuzzerTestOneInput(byte[] data) throws IOException, InterruptedException {
        StringBuilder text = new StringBuilder();
        for (byte b : data) {
            text.append(b >= 0 ? String.valueOf((char) b) : WORDS[(b & 0x7F) % WORDS.length]);
        }
        String[] parts = text.toString().split("\n", 2);
        assertRoundTrip(Gid::parse, parts[0]);
        assertRoundTrip(Endpoint::parse, parts[0]);
        // No input may make it read or overwrite a file of the input's choice, or ask a name server.
        boolean reachesOut = NAMES_A_FILE.matcher(parts[0]).find()
                || NAMES_A_HOST.matcher(parts[0]).find();
        DeviceOptions options = reachesOut ? null : parse(DeviceOptions::parse, parts[0]);
        if (options != null && options.pcap() == null) {
            assertWorks(options.kind() == DeviceOptions.Kind.IWARP ? options : options.loss(0));
        }
        if (parts.length > 1) {
            readProfile(parts[1]);
        }
    }

    private static <S, T> T parse(Function<S, T> parser, S source) {
        try {
            return parser.apply(source);
        } catch (VerbsException e) {
            assertEquals(Errno.EINVAL, e.errno(), e::toString);
            return null;
        }
    }

    private static void assertRoundTrip(Function<String, Object> parser, String text) {
        Object value = parse(parser, text);
        if (value != null) {
            assertEquals(value, parser.apply(value.toString()));
        }
    }

    private static void assertWorks(DeviceOptions options) throws InterruptedException {
        try (Simulation simulation = new Simulation(1)) {
            SimulatedEnd node = new SimulatedEnd(simulation.open(options));
            SimulatedEnd peer = new SimulatedEnd(simulation.open(options));
            node.connect(peer);
            node.write(peer, 600);
            assertTrue(node.next().isSuccess());
        }
    }

    private static void readProfile(String text) throws IOException {
        Path file = Files.writeString(Files.createTempFile("fuzz", ".profile"), text);
        try (Simulation simulation = new Simulation(1)) {
            Profile profile = parse(Profile::read, file);
            if (profile != null) {
                Device device = simulation.open(DeviceOptions.loop().profile(profile));
                // Its limits may be too low for this.
                Host.attempt(() -> assertEquals(QueuePairState.RESET, new SimulatedEnd(device).qp.state()));
            }
        } finally {
            Files.delete(file);
        }
    }
}
