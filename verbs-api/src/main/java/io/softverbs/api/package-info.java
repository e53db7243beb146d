/**
 * The verbs, as libibverbs has them. A program takes these steps:
 *
 * <ol>
 *   <li>{@link io.softverbs.api.Verbs#open(String)} opens a {@link io.softverbs.api.Device}, which creates a
 *       {@link io.softverbs.api.ProtectionDomain} and a {@link io.softverbs.api.CompletionQueue}.
 *   <li>The domain registers each buffer as a {@link io.softverbs.api.MemoryRegion}.
 *   <li>A {@link io.softverbs.api.cm.Connection} creates a {@link io.softverbs.api.QueuePair} and connects it by address
 *       and port. Except on iWARP, two queue pairs can also exchange their {@link io.softverbs.api.Endpoint}s.
 *   <li>The queue pair takes {@link io.softverbs.api.ReceiveRequest}s and {@link io.softverbs.api.SendRequest}s, and the
 *       completion queue reports each outcome as a {@link io.softverbs.api.WorkCompletion}.
 * </ol>
 *
 * <p>A program that must not block gives its events to handlers on an executor; see {@link io.softverbs.api.Subscription}.
 *
 * <p>All verbs are thread-safe; requests, configs, attributes and completions are plain mutable values and are not. A
 * refused call throws {@link io.softverbs.api.VerbsException} and changes nothing, except that the part of a chain before
 * the refused request stays posted. Closing an object twice is harmless, closing one that others use is EBUSY, and using
 * a closed one, or waiting on one that closes, is ENOENT.
 *
 * <p>Providers implement the interfaces and users only call them, so they may gain methods. Enums may gain constants.
 */
@NullMarked
package io.softverbs.api;

import org.jspecify.annotations.NullMarked;
