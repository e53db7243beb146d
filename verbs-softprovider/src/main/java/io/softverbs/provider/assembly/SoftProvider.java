package io.softverbs.provider.assembly;

import io.softverbs.api.Device;
import io.softverbs.api.Verbs;
import io.softverbs.api.spi.VerbsProvider;
import io.softverbs.provider.DeviceOptions;
import java.util.List;

/** Makes the emulated devices known to {@link Verbs#open(String)}. */
public final class SoftProvider implements VerbsProvider {
    @Override
    public List<String> kinds() {
        return List.of("loop", "roce", "iwarp");
    }

    @Override
    public Device open(String spec) {
        return DeviceOptions.parse(spec).open();
    }

    @Override
    public List<String> devices() {
        return List.of("loop");
    }
}
