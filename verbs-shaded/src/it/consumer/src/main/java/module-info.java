/** Names only the API; the provider is found as a service. */
module consumer {
    requires io.softverbs.api;
}
