/**
 * The rules that the verbs have on every device, and the sentences that refuse a breach. The emulator and the provider
 * for real adapters share them, so that a program gets the same answer from both. It is not part of the API.
 */
@NullMarked
package io.softverbs.api.rules;

import org.jspecify.annotations.NullMarked;
