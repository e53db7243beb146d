package io.softverbs.api;

/**
 * What a peer must know to reach a queue pair. Pass it by any means, for example as {@link #toString} and
 * {@link #parse}.
 *
 * @param gid the port's address
 * @param lid the port's {@link PortAttributes#lid}
 * @param queuePairNumber the queue pair's number
 * @param psn the packet sequence number that the queue pair sends first
 * @param mtu the port's active MTU; a connection uses the smaller of its two
 */
public record Endpoint(Gid gid, int lid, int queuePairNumber, int psn, Mtu mtu) {
    /** Reads what {@link #toString} wrote, or throws EINVAL. */
    public static Endpoint parse(String text) {
        String[] parts = text.strip().split("/", -1);
        try {
            if (parts.length == 5) {
                return new Endpoint(
                        Gid.parse(parts[0]),
                        parseField(parts[1], 10, 0xFFFF),
                        parseField(parts[2], 16, 0xFFFFFF),
                        parseField(parts[3], 16, 0xFFFFFF),
                        Mtu.ofBytes(Integer.parseInt(parts[4])));
            }
        } catch (NumberFormatException e) {
            throw notAnEndpoint(text);
        }
        throw notAnEndpoint(text);
    }

    private static int parseField(String text, int radix, int most) {
        int value = Integer.parseInt(text, radix);
        if (value < 0 || value > most) {
            throw new NumberFormatException();
        }
        return value;
    }

    private static VerbsException notAnEndpoint(String text) {
        return new VerbsException(Errno.EINVAL, "'" + text + "' is not an endpoint: GID/LID/QPN/PSN/MTU");
    }

    /** Returns the way to the port, for an address handle or a move to RTR. */
    public AddressVector addressVector() {
        return AddressVector.of(gid, lid);
    }

    /** Returns {@code GID/LID/QPN/PSN/MTU}, with the QPN and PSN in hexadecimal. */
    @Override
    public String toString() {
        return gid + "/" + lid + "/" + Integer.toHexString(queuePairNumber) + "/" + Integer.toHexString(psn) + "/"
                + mtu.bytes();
    }
}
