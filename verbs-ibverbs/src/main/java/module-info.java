/** The verbs on real adapters, through libibverbs and librdmacm. It exports nothing; {@code Verbs.open} finds it. */
module io.softverbs.ibverbs {
    requires io.softverbs.api;

    provides io.softverbs.api.spi.VerbsProvider with
            io.softverbs.ibverbs.IbvProvider;
}
