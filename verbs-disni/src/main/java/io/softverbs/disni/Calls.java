package io.softverbs.disni;

import com.ibm.disni.verbs.IbvMr;
import com.ibm.disni.verbs.SVCDeregMr;
import com.ibm.disni.verbs.SVCRegMr;
import com.ibm.disni.verbs.SVCReqNotify;
import io.softverbs.api.Access;
import io.softverbs.api.Errno;
import io.softverbs.api.VerbsException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The prepared calls that cannot be modified. They hold no native memory, so freeing one only marks it. */
final class Calls {
    private Calls() {}

    static final class Register extends SVCRegMr {
        private final Handles.Pd domain;
        private final ByteBuffer buffer;
        private final long address;
        private final int access;
        private @Nullable IbvMr region;
        private boolean valid = true;

        Register(Handles.Pd domain, ByteBuffer buffer, long address, int access) {
            this.domain = domain;
            this.buffer = buffer;
            this.address = address;
            this.access = access;
        }

        @Override
        public SVCRegMr execute() throws IOException {
            Handles.Mr registered = Reports.call(
                    "regMr", () -> new Handles.Mr(domain, domain.real.register(buffer, address, rights()), access));
            domain.regions.put(registered.real.remoteKey(), registered);
            region = registered;
            return this;
        }

        private Access[] rights() {
            Access[] rights = Stream.of(Access.values())
                    .filter(right -> (access & right.value()) != 0)
                    .toArray(Access[]::new);
            if (rights.length != Integer.bitCount(access)) {
                throw new VerbsException(
                        Errno.EOPNOTSUPP,
                        "the access flags 0x" + Integer.toHexString(access)
                                + " include one that the device lacks, such as IBV_ACCESS_ON_DEMAND");
            }
            return rights;
        }

        @Override
        public @Nullable IbvMr getMr() {
            return region;
        }

        @Override
        public boolean isValid() {
            return valid;
        }

        @Override
        public SVCRegMr free() {
            valid = false;
            return this;
        }
    }

    static final class Deregister extends SVCDeregMr {
        private final Handles.Mr region;
        private boolean valid = true;

        Deregister(Handles.Mr region) {
            this.region = region;
        }

        @Override
        public SVCDeregMr execute() throws IOException {
            region.domain.regions.remove(region.getHandle(), region);
            Reports.run("deregMr", region.real::close);
            region.close();
            return this;
        }

        @Override
        public boolean isValid() {
            return valid;
        }

        @Override
        public SVCDeregMr free() {
            valid = false;
            return this;
        }
    }

    static final class Arm extends SVCReqNotify {
        private final Runnable request;
        private boolean valid = true;

        Arm(Runnable request) {
            this.request = request;
        }

        @Override
        public SVCReqNotify execute() throws IOException {
            Reports.run("reqNotifyCQ", request);
            return this;
        }

        @Override
        public boolean isValid() {
            return valid;
        }

        @Override
        public SVCReqNotify free() {
            valid = false;
            return this;
        }
    }
}
