package io.softverbs.examples.nvme;

/** Ends a command with an error status. The queue carries on. */
final class CommandRefusal extends Exception {
    private static final long serialVersionUID = 1;

    final Status status;

    /** What the response has in its result field. */
    final int result;

    CommandRefusal(Status status) {
        this(status, 0);
    }

    CommandRefusal(Status status, int result) {
        // A host can cause these without end, so they have no stack trace.
        super(status.name(), null, false, false);
        this.status = status;
        this.result = result;
    }

    static void require(boolean holds, Status otherwise) throws CommandRefusal {
        if (!holds) {
            throw new CommandRefusal(otherwise);
        }
    }
}
