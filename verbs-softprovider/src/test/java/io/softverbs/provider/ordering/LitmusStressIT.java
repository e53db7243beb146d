package io.softverbs.provider.ordering;

import org.junit.jupiter.api.Timeout;

@Timeout(1800)
class LitmusStressIT extends LitmusTest {
    @Override
    int seeds() {
        return 2_000;
    }
}
