/** What the commands share: failures, the choice of devices, and running as a server, a client or both. */
@NullMarked
package io.softverbs.examples.cli;

import org.jspecify.annotations.NullMarked;
