package io.softverbs.ibverbs;

import io.softverbs.api.Device;
import io.softverbs.api.Verbs;
import io.softverbs.api.VerbsException;
import io.softverbs.api.spi.VerbsProvider;
import java.util.ArrayList;
import java.util.List;

/** Makes real adapters known to {@link Verbs#open(String)}. It loads no library until one is asked for. */
public final class IbvProvider implements VerbsProvider {
    /** For {@link java.util.ServiceLoader}. */
    public IbvProvider() {}

    @Override
    public List<String> kinds() {
        return List.of("ibv");
    }

    @Override
    public Device open(String spec) {
        AdapterSpec wanted = AdapterSpec.parse(spec);
        AdapterContext context = AdapterContext.open(wanted.name());
        try {
            return new IbvDevice(context, wanted);
        } catch (RuntimeException e) {
            context.close();
            throw e;
        }
    }

    @Override
    public List<String> devices() {
        List<String> specs = new ArrayList<>();
        for (String name : adapters()) {
            int ports = portsOf(name);
            for (int port = 1; port <= ports; port++) {
                specs.add(AdapterSpec.nameOf(name, port));
            }
        }
        return specs;
    }

    private static List<String> adapters() {
        try {
            return AdapterContext.names();
        } catch (VerbsException noLibrary) {
            return List.of();
        }
    }

    /** An adapter that cannot be opened is still listed, so that opening it tells the reason. */
    private static int portsOf(String name) {
        try (AdapterContext context = AdapterContext.open(name)) {
            return context.ports();
        } catch (VerbsException e) {
            return 1;
        }
    }
}
