/** The duty cycle: who runs a device, its clock, its timers and its counters. */
@NullMarked
package io.softverbs.provider.engine;

import org.jspecify.annotations.NullMarked;
