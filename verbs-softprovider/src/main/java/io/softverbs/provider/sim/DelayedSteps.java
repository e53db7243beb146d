package io.softverbs.provider.sim;

import io.softverbs.provider.engine.Timer;
import java.util.function.BooleanSupplier;

/**
 * A series of a device's accesses to memory, with pauses between them that the seed picks. Each pause is a timer, so a
 * wait never takes it for a deadlock. However many steps there are, each is done by its deadline.
 */
abstract class DelayedSteps extends Timer {
    final WeakDevice device;

    private boolean stepping;

    DelayedSteps(WeakDevice device) {
        this.device = device;
    }

    /** Returns how many steps could be taken now, one after the other. */
    abstract int pending();

    /** Returns the time by which the next step is due. */
    abstract long deadline();

    abstract void step();

    /** Makes sure that the pending steps will be taken, but takes none inside the caller. */
    final void resume() {
        if (!isArmed() && !stepping && pending() > 0) {
            pause(drawPause());
        }
    }

    /** Takes steps now, up to the first pause. */
    final void start() {
        long nanos = drawPause();
        if (nanos == 0) {
            expire();
        } else {
            pause(nanos);
        }
    }

    /** Takes steps with no pause for as long as the condition holds. A step that leads here again takes no other. */
    final void hurry(BooleanSupplier condition) {
        if (stepping) {
            return;
        }
        stepping = true;
        try {
            while (pending() > 0 && condition.getAsBoolean()) {
                step();
            }
        } finally {
            stepping = false;
        }
        if (pending() == 0) {
            device.engine.remove(this);
        }
    }

    @Override
    protected final void expire() {
        long nanos = 0;
        stepping = true;
        try {
            while (nanos == 0 && pending() > 0) {
                step();
                nanos = pending() > 0 ? drawPause() : 0;
            }
        } finally {
            stepping = false;
        }
        if (nanos > 0) {
            pause(nanos);
        }
    }

    private void pause(long nanos) {
        device.medium.expectArrival(nanos);
        device.engine.arm(this, nanos);
    }

    /** Half of the steps of a short series pause. A long one has a few pauses, anywhere, which share the time left. */
    private long drawPause() {
        int pending = pending();
        long left = deadline() - device.engine.now();
        if (left <= 0 || device.random.nextInt(Math.max(2, pending / 2)) != 0) {
            return 0;
        }
        int pausesToCome = Integer.SIZE - Integer.numberOfLeadingZeros(Math.max(1, pending / 2));
        return 1 + device.random.nextLong(Math.max(1, left / pausesToCome));
    }
}
