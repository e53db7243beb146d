package io.softverbs.provider.hca;

import io.softverbs.provider.ring.SendRing;
import org.jspecify.annotations.Nullable;

/**
 * What a queue pair is made of. A type that lacks a queue has one with no slots.
 *
 * @param handle the application's object, which events name
 * @param domain the number of the protection domain
 * @param xrcDomain the XRC domain of an XRC receive queue pair
 */
public record QpParts(
        Object handle,
        int domain,
        SendRing sendRing,
        @Nullable CqAttachment sendCq,
        ReceiveQueue receiveQueue,
        @Nullable CqAttachment receiveCq,
        @Nullable Object xrcDomain) {}
