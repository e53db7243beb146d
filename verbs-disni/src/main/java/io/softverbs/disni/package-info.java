/** Runs programs that were written for DiSNI 2.1 on the verbs API; see {@link io.softverbs.disni.Disni}. */
@NullMarked
package io.softverbs.disni;

import org.jspecify.annotations.NullMarked;
