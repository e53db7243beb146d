/** Devices on a simulated network, with a virtual clock and no threads. See {@link io.softverbs.provider.sim.Simulation}. */
@NullMarked
package io.softverbs.provider.sim;

import org.jspecify.annotations.NullMarked;
