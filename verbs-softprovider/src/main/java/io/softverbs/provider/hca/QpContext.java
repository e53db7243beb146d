package io.softverbs.provider.hca;

import io.softverbs.api.AddressVector;
import io.softverbs.api.Limit;
import io.softverbs.api.Mtu;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairType;
import io.softverbs.api.rules.MemoryChecks;
import io.softverbs.api.rules.Movable;
import io.softverbs.provider.Profile;
import io.softverbs.provider.engine.Engine;
import io.softverbs.provider.engine.Log;
import io.softverbs.provider.engine.Task;
import io.softverbs.provider.engine.Uint24;

/** What a queue pair is set up with: its device, port, type and attributes. {@link Qp} adds what it does with them. */
public abstract sealed class QpContext extends Task implements Movable permits Qp {
    final Hca hca;
    public final Port port;
    public final QueuePairType type;

    private QueuePairAttributes attributes = new QueuePairAttributes();

    // Copies of the attributes that the data path reads.
    private int rights;
    private int initiatorDepth;
    private int responderResources;
    private int minRnrTimer;

    QpContext(Hca hca, Port port, QueuePairType type) {
        this.hca = hca;
        this.port = port;
        this.type = type;
    }

    public Engine engine() {
        return hca.engine();
    }

    public Log log() {
        return hca.log();
    }

    public Profile profile() {
        return hca.profile();
    }

    public String deviceName() {
        return hca.name();
    }

    public boolean isPortUp() {
        return hca.isUp();
    }

    public String describePortDown() {
        return hca.describePortDown();
    }

    /** Returns the attributes that have been set since RESET. The caller must not change them. */
    @Override
    public QueuePairAttributes attributes() {
        return attributes;
    }

    @Override
    public QueuePairType type() {
        return type;
    }

    @Override
    public int limit(Limit limit) {
        return profile().limit(limit);
    }

    @Override
    public Mtu activeMtu() {
        return port.mtu();
    }

    @Override
    public boolean leadsToGroup(AddressVector vector) {
        return port.checkVector(vector).isMulticast();
    }

    public boolean allows(int right) {
        return (rights & right) != 0;
    }

    public int initiatorDepth() {
        return initiatorDepth;
    }

    public int responderResources() {
        return responderResources;
    }

    public int minRnrTimer() {
        return minRnrTimer;
    }

    void setAttributes(QueuePairAttributes changes) {
        attributes.setAll(changes).clear(QueuePairAttributes.Field.CUR_STATE);
        if (changes.has(QueuePairAttributes.Field.RQ_PSN)) {
            attributes.receivePsn(Uint24.of(changes.receivePsn()));
        }
        if (changes.has(QueuePairAttributes.Field.SQ_PSN)) {
            attributes.sendPsn(Uint24.of(changes.sendPsn()));
        }
        rights = MemoryChecks.flagsOf(attributes.access());
        initiatorDepth = attributes.initiatorDepth();
        responderResources = attributes.responderResources();
        minRnrTimer = attributes.minRnrTimer();
    }

    void clearAttributes() {
        attributes = new QueuePairAttributes();
        setAttributes(attributes);
    }
}
