package io.softverbs.examples.cli;

import java.util.List;
import java.util.Map;

/** Paces a polling loop: it shares the core, honours interrupts, and gives up once nothing has moved for too long. */
public final class Patience {
    private static final int SPINS_PER_CHECK = 256;
    private static final long STALL_NANOS = 2_000_000_000L;

    // Those of the emulator, of a hardware port and of rxe.
    private static final List<String> TRAFFIC_COUNTERS =
            List.of("dma_read_bytes", "dma_write_bytes", "port_xmit_data", "port_rcv_data", "rcvd_pkts");

    private final End end;
    private int spins;
    private long quietSince;
    private long bytesMoved = -1;

    /** Creates the pacing of one thread. */
    public Patience(End end) {
        this.end = end;
    }

    /** Notes that the loop got something done. */
    public void reset() {
        spins = 0;
    }

    /**
     * Notes a turn that got nothing done. Now and then it returns true, and the caller should then make its own slower
     * checks.
     */
    public boolean idle() throws InterruptedException {
        if (++spins % SPINS_PER_CHECK != 0) {
            Thread.onSpinWait();
            return false;
        }
        check();
        return true;
    }

    @SuppressWarnings("ThreadPriorityCheck") // without it, two ends that share a core pass one message per time slice
    private void check() throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        Thread.yield();
        long now = System.nanoTime();
        if (spins == SPINS_PER_CHECK) {
            quietSince = now;
        } else if (now - quietSince > Math.min(STALL_NANOS, end.timeout().toNanos() / 2) && hasMoved()) {
            quietSince = now;
        } else if (now - quietSince > end.timeout().toNanos()) {
            throw end.silence();
        }
    }

    /** A long message, or the peer's one-sided work, completes nothing here and yet is progress. */
    private boolean hasMoved() {
        Map<String, Long> counters = end.device().counters();
        long before = bytesMoved;
        bytesMoved = TRAFFIC_COUNTERS.stream()
                .mapToLong(name -> counters.getOrDefault(name, 0L))
                .sum();
        return bytesMoved != before;
    }
}
