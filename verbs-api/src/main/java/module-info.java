/** The verbs: devices, memory, queues and work requests. */
@SuppressWarnings("module") // the providers are compiled later
module io.softverbs.api {
    requires static transitive org.jspecify;

    exports io.softverbs.api;
    exports io.softverbs.api.cm;
    exports io.softverbs.api.spi;
    exports io.softverbs.api.rules to
            io.softverbs.provider,
            io.softverbs.ibverbs;

    uses io.softverbs.api.spi.VerbsProvider;
}
