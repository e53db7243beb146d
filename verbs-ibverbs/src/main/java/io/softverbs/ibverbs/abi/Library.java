package io.softverbs.ibverbs.abi;

import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A shared library, loaded when it is first needed. */
public final class Library {
    static final Library C = new Library("libc.so.6", "glibc");
    static final Library VERBS = new Library(
            "libibverbs.so.1", "libibverbs1 and ibverbs-providers (Debian, Ubuntu) or libibverbs (Red Hat)");
    static final Library MANAGER = new Library("librdmacm.so.1", "librdmacm1 (Debian, Ubuntu) or librdmacm (Red Hat)");

    private final String file;
    private final String packages;
    private @Nullable SymbolLookup symbols;

    Library(String file, String packages) {
        this.file = file;
        this.packages = packages;
    }

    /** Returns a function if this release of the library has it, or throws ENODEV if the library cannot be used. */
    @SuppressWarnings("restricted")
    synchronized Optional<MemorySegment> find(String symbol) {
        if (symbols == null) {
            requirePlatform();
            try {
                symbols = SymbolLookup.libraryLookup(file, Arena.global());
            } catch (IllegalArgumentException e) {
                throw new VerbsException(
                        Errno.ENODEV, "real adapters need " + file + ", which cannot be loaded; install " + packages);
            } catch (IllegalCallerException e) {
                throw new VerbsException(
                        Errno.ENODEV,
                        "this JVM denies access to " + file + "; start it with --enable-native-access=ALL-UNNAMED, or"
                                + " on the module path with --enable-native-access=io.softverbs.ibverbs");
            }
        }
        return symbols.find(symbol);
    }

    /** As {@link #find}, but throws ENODEV if the library is too old to have the function. */
    MemorySegment require(String symbol) {
        return find(symbol)
                .orElseThrow(() -> new VerbsException(
                        Errno.ENODEV, file + " has no " + symbol + "; install rdma-core 32 or later"));
    }

    private static void requirePlatform() {
        String system = System.getProperty("os.name");
        String processor = System.getProperty("os.arch");
        if (!system.equals("Linux") || !(processor.equals("amd64") || processor.equals("aarch64"))) {
            throw new VerbsException(
                    Errno.ENODEV,
                    "real adapters need Linux on x86-64 or AArch64, but this is " + system + " on " + processor
                            + "; the emulated devices loop, roce and iwarp need neither");
        }
    }
}
