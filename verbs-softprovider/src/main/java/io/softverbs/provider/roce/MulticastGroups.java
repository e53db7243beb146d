package io.softverbs.provider.roce;

import io.softverbs.api.Errno;
import io.softverbs.api.Gid;
import io.softverbs.api.Limit;
import io.softverbs.api.VerbsException;
import io.softverbs.provider.Profile;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.link.PacketLink;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The multicast groups of a port and the UD queue pairs attached to each. */
final class MulticastGroups {
    private final Profile profile;
    private final PacketLink link;
    private final Map<Gid, List<Qp>> members = new HashMap<>();

    MulticastGroups(Profile profile, PacketLink link) {
        this.profile = profile;
        this.link = link;
    }

    List<Qp> membersOf(Gid group) {
        return members.getOrDefault(group, List.of());
    }

    void attach(Gid group, Qp qp) {
        List<Qp> attached = members.get(group);
        requireRoom(Limit.MAX_MCAST_QP_ATTACH, membersOf(group).size());
        if (attached == null) {
            requireRoom(Limit.MAX_MCAST_GRP, members.size());
            link.join(group);
            attached = new ArrayList<>();
            members.put(group, attached);
        }
        attached.add(qp);
    }

    private void requireRoom(Limit limit, int used) {
        if (used >= profile.limit(limit)) {
            throw new VerbsException(
                    Errno.ENOMEM, "the device has reached its " + limit + " of " + profile.limit(limit));
        }
    }

    void detach(Gid group, Qp qp) {
        List<Qp> attached = members.get(group);
        if (attached != null && attached.remove(qp) && attached.isEmpty()) {
            members.remove(group);
            link.leave(group);
        }
    }
}
