package io.softverbs.ibverbs;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.softverbs.api.Errno;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import java.util.List;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What needs no adapter. The conformance suite tests the rest, on rxe and siw. */
class OpeningTest {
    @Test
    void aSpecIsReadAsPeopleTypeIt() {
        assertEquals(new AdapterSpec(null, 1, null, 0), AdapterSpec.parse("ibv"));
        assertEquals(new AdapterSpec(null, 1, 3, 0), AdapterSpec.parse("ibv?gid=3&"));
        assertEquals(new AdapterSpec("mlx5_0", 2, 3, 5), AdapterSpec.parse(" IBV : mlx5_0 : 2 ? GID = 3 & Sl=5 "));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "ibv:|not of the form",
                "ibv:a:1:2|not of the form",
                "ibv:a:0|the port is 0",
                "ibv:a:x|the port is 'x'",
                "ibv?gid|needs a value",
                "ibv?gid=256|gid is 256",
                "ibv?gid=1,sl=2|gid is '1,sl=2'",
                "ibv?gid=1&GID=2|given twice",
                "ibv?sl=16|sl is 16",
                "ibv?loss=0.1|no option 'loss'"
            })
    void aWrongSpecIsRefusedBeforeAnyLibraryIsLoaded(String spec, String phrase) {
        VerbsException refusal = assertThrows(VerbsException.class, () -> Verbs.open(spec));
        assertEquals(Errno.EINVAL, refusal.errno());
        assertTrue(refusal.explanation().contains(phrase), refusal::explanation);
    }

    @Test
    void aMachineWithoutAdaptersListsNoneAndSaysWhatToDo() {
        Assumptions.assumeTrue(Verbs.devices().isEmpty(), "this machine has an adapter");
        VerbsException refusal = assertThrows(VerbsException.class, () -> Verbs.open("ibv"));
        assertEquals(Errno.ENODEV, refusal.errno());
        assertTrue(
                refusal.explanation().matches(".*(rdma link add|; install libibverbs|need Linux).*"),
                refusal::explanation);
    }

    @Test
    void anErrnoThatTheApiLacksIsKeptAsANumber() {
        Assumptions.assumeTrue(System.getProperty("os.name").equals("Linux"));
        VerbsException refusal = SystemErrors.refusal(121, "it failed");
        assertEquals(List.of(Errno.EIO, 121), List.of(refusal.errno(), refusal.rawErrno()));
        assertTrue(refusal.explanation().matches("it failed: .+ \\(errno 121\\)"), refusal::explanation);
    }
}
