/** The emulated adapter with its own Netty inside. It has the plain provider's name, so that it can stand in for it. */
module io.softverbs.provider {
    requires transitive io.softverbs.api;
    requires java.logging;
    requires jdk.net;
    requires jdk.unsupported;
    requires org.slf4j;

    exports io.softverbs.provider;
    exports io.softverbs.provider.sim;

    uses io.softverbs.provider.DeviceOptions.Factory;

    provides io.softverbs.provider.DeviceOptions.Factory with
            io.softverbs.provider.assembly.ShadedDevices;
    provides io.softverbs.api.spi.VerbsProvider with
            io.softverbs.provider.assembly.SoftProvider;
}
