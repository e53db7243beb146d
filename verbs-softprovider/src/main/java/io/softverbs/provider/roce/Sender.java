package io.softverbs.provider.roce;

/** A source of packets that takes turns with the others of its port: a requester, a responder, or a UC or UD queue. */
interface Sender {

    /** Returns its place in the {@link Transmitter}'s lines. It is always the same one. */
    Transmitter.Place place();

    /** Sends what {@link Transmitter#admit} allows. It may have stopped since it began to wait. */
    void takeTurn();
}
