/** A JUnit Jupiter extension that gives tests emulated devices and connected queue pairs. */
module io.softverbs.junit {
    requires transitive io.softverbs.provider;
    requires transitive org.junit.jupiter.api;

    exports io.softverbs.junit;

    opens io.softverbs.junit to
            org.junit.platform.commons;
}
