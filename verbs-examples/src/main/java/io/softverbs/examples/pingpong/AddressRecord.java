package io.softverbs.examples.pingpong;

import io.softverbs.api.Endpoint;
import io.softverbs.api.Gid;
import io.softverbs.api.Mtu;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Failure;
import io.softverbs.examples.cli.HexFields;

/** A queue pair's address as the Linux ping-pongs exchange it. The PSN is the first that its sender sends. */
record AddressRecord(int lid, int queuePair, int psn, Gid gid) {
    static final int LENGTH = 52;
    static final AddressRecord UNUSED = new AddressRecord(0, 0, 0, new Gid(0, 0));

    static AddressRecord of(Endpoint endpoint) {
        return new AddressRecord(endpoint.lid(), endpoint.queuePairNumber(), endpoint.psn(), endpoint.gid());
    }

    static AddressRecord decode(End end, byte[] bytes) {
        HexFields fields = new HexFields(end, bytes);
        AddressRecord record =
                new AddressRecord(fields.nextInt(4), fields.nextInt(6), fields.nextInt(6), fields.nextGid());
        if (record.equals(UNUSED)) {
            throw new Failure("the other end has fewer queue pairs; give both the same -q");
        }
        HexFields.requireGid(record.gid);
        return record;
    }

    byte[] encode() {
        return HexFields.encode("%04x:%06x:%06x:%016x%016x", lid, queuePair, psn, gid.high(), gid.low());
    }

    Endpoint endpoint(Mtu mtu) {
        return new Endpoint(gid, lid, queuePair, psn, mtu);
    }

    String describe(String beforeGid) {
        return String.format(
                "LID 0x%04x, QPN 0x%06x, PSN 0x%06x%s GID %s", lid, queuePair, psn, beforeGid, HexFields.describe(gid));
    }
}
