package io.softverbs.provider.hca;

import io.softverbs.provider.memory.Rights;

/** Why a peer's request is refused, in terms that every transport can turn into its own NAK or Terminate. */
public record Refusal(Kind kind, String reason) {
    /** The check that the request failed. */
    public enum Kind {
        INVALID_REQUEST,
        /** The access flags of the queue pair forbid it. */
        NO_RIGHT,
        /** The memory check failed; the range that it used has the fault. */
        ACCESS_FAULT
    }

    public static Refusal lackOf(Qp qp, int right) {
        return new Refusal(Kind.NO_RIGHT, "the access flags of " + qp + " lack " + Rights.name(right));
    }

    public static Refusal tooManyReads(Qp qp, int depth) {
        return invalid(qp + " got more reads and atomics at a time than its max_dest_rd_atomic of " + depth);
    }

    public static Refusal invalid(String reason) {
        return new Refusal(Kind.INVALID_REQUEST, reason);
    }
}
