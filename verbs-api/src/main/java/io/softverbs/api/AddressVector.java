package io.softverbs.api;

import org.jspecify.annotations.Nullable;

/**
 * The way to a remote port ({@code ibv_ah_attr}).
 *
 * @param gid the destination; RoCE refuses a vector without one ({@code is_global} 0)
 * @param lid the destination's {@link PortAttributes#lid}
 * @param hopLimit the IP hop limit of multicast; RoCE gives unicast that of the host's route
 * @param trafficClass the IP traffic class to ask for
 */
public record AddressVector(@Nullable Gid gid, int lid, int hopLimit, int trafficClass) {
    /** Returns the way to a GID and LID, with hop limit 64 and traffic class 0. */
    public static AddressVector of(Gid gid, int lid) {
        return new AddressVector(gid, lid, 64, 0);
    }
}
