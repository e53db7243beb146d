package io.softverbs.provider.testing;

/** What joins the devices of a {@link Rig}. */
public enum TransportKind {
    /** A private in-process fabric. */
    LOOP,
    /** RoCEv2 on free UDP ports of 127.0.0.1. */
    ROCE,
    /** RoCEv2 on a simulated link, in virtual time. */
    SIMULATED,
    /** iWARP on TCP over 127.0.0.1, with the messages of RFC 7306. */
    IWARP
}
