package io.softverbs.api;

import io.softverbs.api.spi.VerbsProvider;
import java.util.ArrayList;
import java.util.List;
import java.util.ServiceLoader;

/** Opens devices. */
public final class Verbs {
    private Verbs() {}

    /** Opens the device that the system property {@code softverbs.device} names, by default {@code loop}. */
    public static Device open() {
        return open(System.getProperty("softverbs.device", "loop"));
    }

    /**
     * Opens a device ({@code ibv_open_device}).
     *
     * @param spec {@code loop}, {@code roce:ADDRESS[:PORT]} or {@code iwarp:ADDRESS}, then any options as
     *     {@code ?name=value&...}
     * @throws VerbsException ENODEV if no provider has that kind of device, EINVAL if the rest is wrong
     */
    public static Device open(String spec) {
        int end = 0;
        while (end < spec.length() && spec.charAt(end) != ':' && spec.charAt(end) != '?') {
            end++;
        }
        String kind = spec.substring(0, end);
        List<String> known = new ArrayList<>();
        for (VerbsProvider provider : ServiceLoader.load(VerbsProvider.class, Verbs.class.getClassLoader())) {
            if (provider.kinds().contains(kind)) {
                return provider.open(spec);
            }
            known.addAll(provider.kinds());
        }
        throw new VerbsException(
                Errno.ENODEV,
                known.isEmpty()
                        ? "no provider can open '" + spec + "': add io.softverbs:verbs-softprovider as a dependency"
                        : "there is no device '" + spec + "'; the kinds are " + String.join(", ", known));
    }
}
