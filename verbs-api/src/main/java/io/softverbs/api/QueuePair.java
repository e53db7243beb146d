package io.softverbs.api;

import java.util.List;
import java.util.Map;

/** A send queue and a receive queue, and their connection ({@code ibv_qp}). */
public interface QueuePair extends Labeled, AutoCloseable {
    /** Returns the device. */
    default Device device() {
        return protectionDomain().device();
    }

    /** Returns the domain ({@code pd}). */
    default ProtectionDomain protectionDomain() {
        throw VerbsException.notProvided(this, "protectionDomain");
    }

    /** Returns the 24-bit number ({@code qp_num}). */
    int number();

    /** Returns the type. */
    QueuePairType type();

    /** Returns the state ({@code ibv_query_qp}). */
    QueuePairState state();

    /** Returns the sizes that were granted, which are at least those asked for ({@code ibv_qp_cap}). */
    QueueSizes sizes();

    /** Returns a copy of the config that created it ({@code ibv_query_qp}, {@code init_attr}). */
    QueuePairConfig config();

    /** Returns the state and every attribute set since RESET, as it was set ({@code ibv_query_qp}). */
    QueuePairAttributes query();

    /** Returns whether it is in SQD with sends still to finish ({@code sq_draining}). */
    boolean isDraining();

    /**
     * Changes the state or attributes ({@code ibv_modify_qp}). Each move has attributes that it needs and others that
     * it allows; a refusal names the ones at fault.
     */
    void modify(QueuePairAttributes attributes);

    /**
     * Returns what a peer needs for {@link #connect}. The PSN may be the same again after RESET, so if packets of the
     * last connection can still be on their way, connect with another {@code sendPsn} and {@code receivePsn}.
     */
    Endpoint endpoint();

    /**
     * Moves an RC, UC or XRC queue pair from RESET or INIT through to RTS ({@code ibv_modify_qp} three times). It uses
     * all remote rights, the smaller MTU, timeout 17 (0.54 s), 7 retries, endless RNR retries 0.12 ms apart, and a read
     * depth of up to 16. Both ends call it, each with the other's {@link #endpoint}, before either sends.
     *
     * @throws VerbsException EOPNOTSUPP on iWARP; {@link io.softverbs.api.cm.Connection} works on every transport
     */
    default void connect(Endpoint remote) {
        connect(remote, new QueuePairAttributes());
    }

    /** As {@link #connect(Endpoint)}; attributes set in {@code overrides} replace the defaults. */
    void connect(Endpoint remote, QueuePairAttributes overrides);

    /**
     * Readies a queue pair that has no fixed peer: UD and a DC initiator move to RTS, a DC target to RTR. The defaults
     * are those of {@link #connect(Endpoint)}, and Q_Key 0x11111111.
     */
    default void activate() {
        activate(new QueuePairAttributes());
    }

    /** As {@link #activate()}; attributes set in {@code overrides} replace the defaults. */
    void activate(QueuePairAttributes overrides);

    /**
     * Posts a chain of requests ({@code ibv_post_send}). They are copied and can be reused at once; the memory that
     * they name, unless inline, belongs to the device until they complete. A slot in the queue returns only when its
     * completion, or a later one of this queue, is polled.
     *
     * <p>On RoCE a reliable send or write completes when the peer has acknowledged it, and on iWARP when TCP has taken it.
     * Neither shows that the bytes are in the peer's memory. A read behind it on this queue pair does, once it completes,
     * and so does a receive completion at the peer.
     *
     * @throws VerbsException at the first request that is refused, with ENOMEM if the queue is full; see {@link VerbsException#badRequest}
     */
    void postSend(SendRequest request);

    /**
     * As {@link #postSend}, but posts nothing and returns false if the whole chain does not fit now.
     *
     * @throws VerbsException ENOMEM if it would not fit the empty queue either
     */
    boolean tryPostSend(SendRequest request);

    /** Posts a chain of receives, from INIT onwards ({@code ibv_post_recv}). */
    void postReceive(ReceiveRequest request);

    /**
     * As {@link #postReceive}, but posts nothing and returns false if the whole chain does not fit now.
     *
     * @throws VerbsException ENOMEM if it would not fit the empty queue either
     */
    boolean tryPostReceive(ReceiveRequest request);

    /** Posts the bind of a type 1 window and returns its new key ({@code ibv_bind_mw}). */
    int bindWindow(MemoryWindow window, WindowBinding binding, long id, boolean signaled);

    /** Lets a UD queue pair receive what is sent to a group ({@code ibv_attach_mcast}). */
    void attachMulticast(Gid group);

    /** Undoes {@link #attachMulticast} ({@code ibv_detach_mcast}). */
    void detachMulticast(Gid group);

    /** Returns the LSO rule sets that this queue pair supports: none unless it was created with room for a header. */
    List<LsoOffer> lsoOffers();

    /** Returns the LSO rule sets that this UD queue pair or DC initiator supports towards a destination. */
    List<LsoOffer> lsoOffers(AddressHandle destination);

    /** Selects one of the offered rule sets for the large sends posted from now on. */
    void selectLso(LsoRuleSet ruleSet);

    /** Returns a snapshot of this queue pair's counters by name. */
    Map<String, Long> counters();

    /** Returns the state and the WQEs that hold a slot, segment by segment, for a person to read. */
    String dump();

    /** Frees the queue pair; its pending requests and unpolled completions vanish ({@code ibv_destroy_qp}). */
    @Override
    void close();
}
