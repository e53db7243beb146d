/** The verbs: devices, memory, queues and work requests. */
module io.softverbs.api {
    requires static transitive org.jspecify;

    exports io.softverbs.api;
    exports io.softverbs.api.cm;
    exports io.softverbs.api.spi;

    uses io.softverbs.api.spi.VerbsProvider;
}
