/**
 * Records what devices and their applications do, and writes that as one HTML page. The recorder notes plain facts. The
 * page's script, which is among this package's resources, works out which of them belong to one request.
 */
@NullMarked
package io.softverbs.provider.timeline;

import org.jspecify.annotations.NullMarked;
