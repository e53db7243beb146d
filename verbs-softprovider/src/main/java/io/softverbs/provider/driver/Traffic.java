package io.softverbs.provider.driver;

import io.softverbs.provider.Fault;
import io.softverbs.provider.WirePacket;
import java.util.function.Consumer;

/** The way to a device's link, for watching and disturbing it. Call it under the engine's lock. */
public interface Traffic {
    void inject(Fault fault);

    void onPacket(Consumer<? super WirePacket> observer);
}
