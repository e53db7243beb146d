package io.softverbs.ibverbs.abi;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.softverbs.api.VerbsException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class LibraryTest {
    @Test
    void aMissingLibraryOrFunctionIsEnodevAndSaysWhatToInstall() {
        VerbsException noLibrary = assertThrows(
                VerbsException.class, () -> new Library("libabsent.so.1", "absent-package").require("anything"));
        assertEquals(
                "ENODEV: real adapters need libabsent.so.1, which cannot be loaded; install absent-package",
                noLibrary.getMessage());
        VerbsException noFunction = assertThrows(VerbsException.class, () -> Library.C.require("absent"));
        assertEquals("ENODEV: libc.so.6 has no absent; install rdma-core 32 or later", noFunction.getMessage());
    }
}
