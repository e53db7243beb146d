/**
 * What every transport shares: queue pair states, fetching and ordering, receive matching, completion, flushing and
 * events. Everything here is guarded by the engine's lock unless it says otherwise.
 */
@NullMarked
package io.softverbs.provider.hca;

import org.jspecify.annotations.NullMarked;
