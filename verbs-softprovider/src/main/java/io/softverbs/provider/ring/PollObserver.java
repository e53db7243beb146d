package io.softverbs.provider.ring;

import io.softverbs.api.WorkCompletion;

/** The part of a device's observer that sees CQEs leave their ring. It is called while the request still has its slot. */
public interface PollObserver {
    /** The application has polled the completion of the request in a slot. */
    default void onPolled(WorkRing queue, int slot, WorkCompletion completion) {}

    /** That completion has been removed unseen, because its queue pair or shared receive queue was reset or closed. */
    default void onPurged(WorkRing queue, int slot) {}
}
