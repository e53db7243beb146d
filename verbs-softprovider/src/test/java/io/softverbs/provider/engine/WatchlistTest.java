package io.softverbs.provider.engine;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Through the API, which doorbells are watched depends on the timing of threads. */
class WatchlistTest {
    private final Watchlist list = new Watchlist(new SimulatedEngine());
    private final List<Doorbell> doorbells =
            Stream.generate(Doorbell::new).limit(5).toList();

    @Test
    void aRemovedDoorbellIsNoLongerReadAndTheOthersStillAre() {
        doorbells.subList(0, 3).forEach(list::add);

        list.remove(doorbells.get(0));

        assertEquals(List.of(false, true, true, false, false), watched());
        doorbells.get(0).rung = true;
        assertFalse(list.hasRung());
        doorbells.get(2).rung = true;
        assertTrue(list.hasRung());
    }

    @Test
    void aFullListTakesANewcomerOnlyIfItKeepsRinging() {
        doorbells.forEach(list::add);
        assertEquals(List.of(true, true, true, true, false), watched());

        for (int i = 0; i < 100; i++) {
            list.add(doorbells.get(4));
        }

        assertEquals(List.of(true, false, true, true, true), watched());
    }

    private List<Boolean> watched() {
        return doorbells.stream().map(doorbell -> doorbell.watched).toList();
    }

    private static final class Doorbell extends Task implements Watchable {
        boolean watched;
        boolean rung;

        @Override
        public void setWatched(boolean on) {
            watched = on;
        }

        @Override
        public boolean hasRung() {
            return rung;
        }

        @Override
        public void noteDoorbell() {
            rung = false;
        }

        @Override
        protected void run() {}
    }
}
