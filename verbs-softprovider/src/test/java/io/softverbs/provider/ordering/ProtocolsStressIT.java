package io.softverbs.provider.ordering;

class ProtocolsStressIT extends ProtocolsTest {
    @Override
    int seeds() {
        return 2_000;
    }
}
