package io.softverbs.disni;

import com.ibm.disni.util.DiSNILogger;
import com.ibm.disni.verbs.RdmaProvider;
import io.softverbs.disni.internal.BufferAddresses;
import io.softverbs.disni.internal.NoAffinity;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** DiSNI has no way to choose a provider, so this sets its private field, and replaces two of its classes. */
final class Hooks {
    private static @Nullable Provider installed;

    private Hooks() {}

    static synchronized Provider install() {
        if (installed == null) {
            try {
                // The original loads the native library.
                replace("NativeAffinity", NoAffinity.class);
                // The original needs --add-exports.
                replace("MemoryUtils", BufferAddresses.class);
                Provider provider = new Provider();
                MethodHandles.privateLookupIn(RdmaProvider.class, MethodHandles.lookup())
                        .findStaticVarHandle(RdmaProvider.class, "provider", RdmaProvider.class)
                        .setVolatile(provider);
                installed = provider;
            } catch (ReflectiveOperationException | IOException e) {
                throw new IllegalStateException("DiSNI could not be switched over; only version 2.1 can be", e);
            }
        }
        return installed;
    }

    /** Defines a copy of one of our classes under DiSNI's name, so that its class loader never looks for the original. */
    private static void replace(String name, Class<?> standIn) throws IOException, IllegalAccessException {
        String target = DiSNILogger.class.getPackageName() + "." + name;
        String classFile;
        try (InputStream bytes =
                Objects.requireNonNull(standIn.getResourceAsStream(standIn.getSimpleName() + ".class"))) {
            classFile = new String(bytes.readAllBytes(), StandardCharsets.ISO_8859_1);
        }
        byte[] renamed =
                classFile.replace(constant(standIn.getName()), constant(target)).getBytes(StandardCharsets.ISO_8859_1);
        MethodHandles.Lookup lookup = MethodHandles.privateLookupIn(DiSNILogger.class, MethodHandles.lookup());
        try {
            lookup.defineClass(renamed);
        } catch (LinkageError e) {
            throw new IllegalStateException(
                    target + " is loaded already; call Disni.install() before any use of DiSNI", e);
        }
    }

    /** Returns the constant pool entry of a class's name: the tag of text, a 16-bit length, and the text. */
    private static String constant(String className) {
        return "\1\0" + (char) className.length() + className.replace('.', '/');
    }
}
