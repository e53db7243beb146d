/** What a provider of devices implements. */
@NullMarked
package io.softverbs.api.spi;

import org.jspecify.annotations.NullMarked;
