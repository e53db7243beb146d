package io.softverbs.api.rules;

import io.softverbs.api.Capability;

/** A device, as far as the rules ask it for capabilities. */
public interface CapabilityCheck {
    boolean supports(Capability capability);

    /** Throws EOPNOTSUPP unless the device has the capability that something needs. */
    void require(Capability capability, String what);
}
