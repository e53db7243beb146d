/** Devices and connected queue pairs for JUnit Jupiter tests. See {@link io.softverbs.junit.VerbsTest}. */
@NullMarked
package io.softverbs.junit;

import org.jspecify.annotations.NullMarked;
