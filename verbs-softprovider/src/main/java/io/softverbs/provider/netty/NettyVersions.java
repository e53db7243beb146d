package io.softverbs.provider.netty;

import io.netty.util.Version;
import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.util.stream.Collectors;

/** Explains a Netty that cannot be linked, which is what an application that pins another version brings about. */
public final class NettyVersions {
    private NettyVersions() {}

    /** Returns the ENODEV that names the versions on the class path and the cure. */
    public static VerbsException mismatch(LinkageError cause) {
        VerbsException refusal = new VerbsException(
                Errno.ENODEV,
                "roce and iwarp need all of Netty's jars in one version of 4.2 or later, but this program has "
                        + found()
                        + " (" + cause + "); depend on io.softverbs:verbs-shaded in place of verbs-softprovider, which"
                        + " works beside any Netty, or move to Netty 4.2");
        refusal.addSuppressed(cause);
        return refusal;
    }

    private static String found() {
        try {
            String versions = Version.identify().values().stream()
                    .map(Version::artifactVersion)
                    .distinct()
                    .sorted()
                    .collect(Collectors.joining(" and "));
            return "Netty " + (versions.isEmpty() ? "of an unknown version" : versions);
        } catch (LinkageError e) {
            return "no Netty 4";
        }
    }
}
