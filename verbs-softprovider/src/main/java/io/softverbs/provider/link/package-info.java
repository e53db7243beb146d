/** What carries packets and byte streams between devices, and what wraps any such carrier. */
@NullMarked
package io.softverbs.provider.link;

import org.jspecify.annotations.NullMarked;
