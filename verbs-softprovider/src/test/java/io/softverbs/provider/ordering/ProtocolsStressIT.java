package io.softverbs.provider.ordering;

import org.junit.jupiter.api.Timeout;

@Timeout(1800)
class ProtocolsStressIT extends ProtocolsTest {
    @Override
    int seeds() {
        return 2_000;
    }
}
