/**
 * The verbs on real adapters, through libibverbs and librdmacm.
 *
 * <p>Three kinds of lock keep C from seeing a freed object, and a thread takes them in this order: the device's lock,
 * for creating, changing and closing; the monitor of a completion queue, for polling; the monitor of a work queue, for
 * posting. An object is marked closed, its lock is passed through, and only then is it destroyed.
 */
@NullMarked
package io.softverbs.ibverbs;

import org.jspecify.annotations.NullMarked;
