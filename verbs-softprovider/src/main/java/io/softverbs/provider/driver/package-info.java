/** The application's side of the device: it checks each verb, writes WQEs, rings doorbells and reads CQEs. */
@NullMarked
package io.softverbs.provider.driver;

import org.jspecify.annotations.NullMarked;
