/** The buffer checker and late DMA: what an emulator can do to expose misuse of registered memory. */
@NullMarked
package io.softverbs.provider.check;

import org.jspecify.annotations.NullMarked;
