package io.softverbs.api;

import io.softverbs.api.spi.VerbsProvider;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;

/** Opens devices. */
public final class Verbs {
    // A loader that cannot read its own configuration fails at every step, so the search needs an end.
    private static final int MAX_LOAD_FAILURES = 16;
    private static final int FOREIGN_FUNCTIONS_JDK = 22;

    private Verbs() {}

    /** Opens the device that the system property {@code softverbs.device} names, by default {@code loop}. */
    public static Device open() {
        return open(System.getProperty("softverbs.device", "loop"));
    }

    /**
     * Opens a device ({@code ibv_open_device}).
     *
     * @param spec {@code loop}, {@code roce:ADDRESS[:PORT]} or {@code iwarp:ADDRESS} for an emulated device, or
     *     {@code ibv[:NAME[:PORT]]} for a real adapter; then any options as {@code ?name=value&...}. Case and
     *     outer spaces do not matter, except for the case of a name that the user chose, such as a file's
     * @throws VerbsException ENODEV if no provider has that kind of device, EINVAL if the rest is wrong
     */
    public static Device open(String spec) {
        int end = 0;
        while (end < spec.length() && spec.charAt(end) != ':' && spec.charAt(end) != '?') {
            end++;
        }
        String kind = spec.substring(0, end).strip().toLowerCase(Locale.ROOT);
        List<String> known = new ArrayList<>();
        List<String> failures = new ArrayList<>();
        for (VerbsProvider provider : providers(failures)) {
            for (String offered : provider.kinds()) {
                if (offered.equalsIgnoreCase(kind)) {
                    return provider.open(offered + spec.substring(end).stripTrailing());
                }
            }
            known.addAll(provider.kinds());
        }
        throw new VerbsException(Errno.ENODEV, whyNoProvider(spec, kind, known, failures));
    }

    /**
     * Returns the specs of the devices that need no address: {@code loop}, and each port of each real adapter
     * ({@code ibv_get_device_list}).
     */
    public static List<String> devices() {
        List<String> specs = new ArrayList<>();
        for (VerbsProvider provider : providers(new ArrayList<>())) {
            specs.addAll(provider.devices());
        }
        return List.copyOf(specs);
    }

    /** Returns the providers that load, and adds to {@code failures} why the others do not. */
    private static List<VerbsProvider> providers(List<String> failures) {
        List<VerbsProvider> providers = new ArrayList<>();
        Iterator<VerbsProvider> found = ServiceLoader.load(VerbsProvider.class, Verbs.class.getClassLoader())
                .iterator();
        while (failures.size() < MAX_LOAD_FAILURES) {
            try {
                if (!found.hasNext()) {
                    break;
                }
                providers.add(found.next());
            } catch (ServiceConfigurationError | LinkageError e) {
                failures.add(e.toString());
            }
        }
        return providers;
    }

    private static String whyNoProvider(String spec, String kind, List<String> known, List<String> failures) {
        int jdk = Runtime.version().feature();
        if (kind.equals("ibv") && jdk < FOREIGN_FUNCTIONS_JDK) {
            return "'" + spec + "' is a real adapter, which needs JDK 22 or later, but this is JDK " + jdk
                    + "; run on a later one, with io.softverbs:verbs-ibverbs as a dependency";
        }
        String failed = failures.isEmpty() ? "" : "; a provider failed to load: " + String.join("; ", failures);
        if (kind.equals("ibv") || known.isEmpty()) {
            return "no provider can open '" + spec + "': add io.softverbs:"
                    + (kind.equals("ibv") ? "verbs-ibverbs" : "verbs-softprovider") + " as a dependency" + failed;
        }
        return "there is no device '" + spec + "'; the kinds are " + String.join(", ", known) + failed;
    }
}
