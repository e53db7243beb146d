package io.softverbs.api.spi;

import io.softverbs.api.Device;
import java.util.List;
import java.util.ServiceLoader;

/** A source of devices, found by {@link ServiceLoader}. */
public interface VerbsProvider {
    /** Returns the kinds of device it opens: the part of a spec before the first colon or question mark. */
    List<String> kinds();

    /** Opens the device that a whole spec names. */
    Device open(String spec);

    /** Returns the specs of the devices that it can open now with no address given. */
    default List<String> devices() {
        return List.of();
    }
}
