package io.softverbs.provider.ordering;

class LitmusStressIT extends LitmusTest {
    @Override
    int seeds() {
        return 2_000;
    }
}
