package io.softverbs.api.cm;

import io.softverbs.api.Capability;

/** A set of port numbers, and the service behind them ({@code rdma_port_space}). */
public enum PortSpace {
    /** Connections between RC queue pairs. Only on iWARP are these the host's TCP ports. */
    TCP(0x0106),
    /** Lookups of UD queue pairs. It needs {@link Capability#UD}. */
    UDP(0x0111);

    private final int value;

    PortSpace(int value) {
        this.value = value;
    }

    /** Returns the value of the C constant. */
    public int value() {
        return value;
    }
}
