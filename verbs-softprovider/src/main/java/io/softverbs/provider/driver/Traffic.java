package io.softverbs.provider.driver;

import io.softverbs.provider.Fault;
import io.softverbs.provider.WirePacket;
import java.util.function.Consumer;

/** Lets a test watch and disturb the packets on a device's link. Call it under the engine's lock. */
public interface Traffic {
    void inject(Fault fault);

    void onPacket(Consumer<? super WirePacket> observer);
}
