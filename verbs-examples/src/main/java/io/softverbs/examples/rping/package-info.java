/** The {@code rping} command, which speaks the protocol of librdmacm's program of that name. */
@NullMarked
package io.softverbs.examples.rping;

import org.jspecify.annotations.NullMarked;
