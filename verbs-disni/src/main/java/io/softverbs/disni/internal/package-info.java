/** Not API. These classes are public only because copies of them run inside DiSNI's own package. */
@NullMarked
package io.softverbs.disni.internal;

import org.jspecify.annotations.NullMarked;
