/** Regions, windows and their keys: the checks through which the device reaches the application's memory. */
@NullMarked
package io.softverbs.provider.memory;

import org.jspecify.annotations.NullMarked;
