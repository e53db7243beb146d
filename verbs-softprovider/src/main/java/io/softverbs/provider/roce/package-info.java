/** The InfiniBand transports in RoCEv2 packets: RC, UC, UD, XRC and DC. It has no socket, thread or clock. */
@NullMarked
package io.softverbs.provider.roce;

import org.jspecify.annotations.NullMarked;
