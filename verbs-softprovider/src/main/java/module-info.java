/** The emulated adapter: loopback, RoCEv2 and iWARP devices, and their simulator. */
module io.softverbs.provider {
    requires transitive io.softverbs.api;
    requires org.slf4j;

    exports io.softverbs.provider;

    provides io.softverbs.api.spi.VerbsProvider with
            io.softverbs.provider.assembly.SoftProvider;
}
