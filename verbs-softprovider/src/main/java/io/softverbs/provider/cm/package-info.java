/** The connection manager: ids and events for every transport, over IB CM on RoCE and MPA on iWARP. */
@NullMarked
package io.softverbs.provider.cm;

import org.jspecify.annotations.NullMarked;
