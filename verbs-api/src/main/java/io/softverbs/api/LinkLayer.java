package io.softverbs.api;

/** The kind of network that a port is on ({@code ibv_port_attr.link_layer}). */
public enum LinkLayer {
    /** An InfiniBand subnet, where a LID suffices to reach a port. */
    INFINIBAND,
    /** Ethernet, which carries RoCE and iWARP. */
    ETHERNET
}
