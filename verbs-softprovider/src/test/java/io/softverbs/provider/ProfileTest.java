package io.softverbs.provider;

import static io.softverbs.provider.testing.Expect.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.softverbs.api.Capability;
import io.softverbs.api.CompletionQueue;
import io.softverbs.api.CompletionStatus;
import io.softverbs.api.Device;
import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.SendRequest;
import io.softverbs.api.Verbs;
import io.softverbs.provider.testing.End;
import io.softverbs.provider.testing.OnEachTransport;
import io.softverbs.provider.testing.OnInfiniBand;
import io.softverbs.provider.testing.Pair;
import io.softverbs.provider.testing.Rig;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ProfileTest {
    @TempDir
    Path directory;

    private String specWith(String text) throws IOException {
        return "loop?profile=" + Files.writeString(directory.resolve("mine.profile"), text);
    }

    /** The listings are what Linux printed. */
    @ParameterizedTest
    @ValueSource(strings = {"rxe", "siw"})
    void aLinuxProfileHasTheLimitsThatLinuxReports(String name) throws IOException {
        String listing;
        try (InputStream in = getClass().getResourceAsStream("/devinfo/" + name + ".txt")) {
            listing = new String(in.readAllBytes(), StandardCharsets.UTF_8);
        }
        int compared = 0;
        try (Device device = Verbs.open("loop?profile=" + name)) {
            for (Limit limit : Limit.values()) {
                Matcher line =
                        Pattern.compile("(?i)\\s" + limit + ":\\s+(\\d+)").matcher(listing);
                if (line.find()) {
                    int reported = Integer.parseInt(line.group(1));
                    assertEquals(limit == Limit.MAX_SRQ_WR ? 65_535 : reported, device.limit(limit), limit.name());
                    compared++;
                }
            }
            assertEquals(listing.contains("ATOMIC_HCA"), device.supports(Capability.ATOMICS));
            assertEquals(listing.contains("SRQ_RESIZE"), device.supports(Capability.SRQ_RESIZE));
            assertEquals(listing.contains("MEM_WINDOW"), device.supports(Capability.MEMORY_WINDOWS));
            assertEquals(listing.contains("RC_RNR_NAK_GEN"), device.supports(Capability.RNR_RETRY));
            MemoryRegion region = device.allocateProtectionDomain().register(ByteBuffer.allocate(8));
            assertEquals(region.localKey(), region.remoteKey());
        }
        assertEquals(19, compared);
    }

    @OnEachTransport
    void theLimitsOfSiwWorkTogetherAndOneMoreIsRefused(Rig rig) {
        rig.options(options -> options.profile(Profile.named("siw")));
        Pair pair = rig.pair(QueuePairType.RC, config -> config.maxSendSges(6).maxInlineData(80));
        End a = pair.a();
        pair.b().receive(1);
        a.run(new SendRequest().id(2).send().inline(new byte[80]).signaled());
        assertEquals(80, pair.b().received(1).byteLength());
        assertRefused(Errno.EINVAL, () -> a.pd.createQueuePair(a.qp.config().maxInlineData(81)), "81", "80");
        assertRefused(Errno.ENOMEM, () -> a.post(a.read(3, pair.b().memory, 8).addSge(a.memory, 8, 8)), "max_sge_rd");
        assertRefused(Errno.EOPNOTSUPP, () -> a.post(a.fetchAndAdd(4, pair.b().memory, 1)), "ATOMICS");
    }

    @OnInfiniBand
    void withoutRnrRetryASendThatFindsNoReceiveFails(Rig rig) {
        End a = rig.options(options -> options.profile(Profile.named("siw")))
                .pair()
                .a();
        a.post(a.send(1, 8));
        a.sendFailed(1, CompletionStatus.RNR_RETRY_EXC_ERR, "siw lacks RNR_RETRY");
    }

    @Test
    void aUsersFileChangesItsBase() throws IOException {
        try (Device device =
                Verbs.open(specWith("\uFEFF# small\r\nbase = rxe\r\n\r\nMAX_CQ=1 # one\r\nud = false\r\n"))) {
            assertEquals(32_767, device.limit(Limit.MAX_CQE));
            CompletionQueue cq = device.createCompletionQueue(1);
            assertRefused(Errno.ENOMEM, () -> device.createCompletionQueue(1), "MAX_CQ of 1");
            ProtectionDomain pd = device.allocateProtectionDomain();
            assertRefused(Errno.EOPNOTSUPP, () -> pd.createQueuePair(QueuePairConfig.datagram(cq)), "mine.profile");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    max_qp 4              | name = value
                    max_qps = 4           | 'max_qps' is not base
                    max_qp = many         | whole number
                    max_qp = -1           | from 0 to
                    max_sge = 33          | from 0 to 32
                    max_qp = 99999999999  | 99999999999
                    atomics = 1           | true or false
                    max_cq = 2            | given twice
                    base = rxe            | must come first
                    """, quoteCharacter = '"')
    void aBadLineIsNamed(String line, String phrase) throws IOException {
        String spec = specWith("max_cq = 1\n" + line);
        assertRefused(Errno.EINVAL, () -> Verbs.open(spec), "line 2", "mine.profile", phrase);
    }

    @Test
    void whatIsNoProfileIsRefused() throws IOException {
        assertRefused(Errno.EINVAL, () -> Verbs.open("loop?profile=mlx5"), "mlx5", "default, rxe, siw");
        assertRefused(Errno.EINVAL, () -> Profile.named("mlx5"), "mlx5", "default, rxe, siw");
        assertRefused(Errno.EINVAL, () -> Profile.read(directory), "cannot be read");
        String huge = specWith("#".repeat(1_100_000));
        assertRefused(Errno.EINVAL, () -> Verbs.open(huge), "longer than");
    }
}
