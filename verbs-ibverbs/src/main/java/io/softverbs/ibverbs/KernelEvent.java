package io.softverbs.ibverbs;

import io.softverbs.api.cm.ConnectionEvent;
import io.softverbs.api.cm.ConnectionParameters;
import io.softverbs.api.cm.DatagramTarget;
import io.softverbs.api.cm.PortSpace;
import io.softverbs.ibverbs.abi.ManagerHeader.CmEvent;
import io.softverbs.ibverbs.abi.ManagerHeader.ConnParam;
import io.softverbs.ibverbs.abi.ManagerHeader.UdParam;
import io.softverbs.ibverbs.abi.NativeMemory;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A copy of an {@code rdma_cm_event}, which outlives its acknowledgement.
 *
 * @param type null for a kind that the API lacks
 * @param token for a multicast event, what the join was given
 */
record KernelEvent(
        long id,
        long listener,
        ConnectionEvent.@Nullable Type type,
        int status,
        ConnectionParameters parameters,
        @Nullable DatagramTarget target,
        long token) {

    static KernelEvent copyOf(long event, PortSpace space) {
        ConnectionEvent.Type type = Stream.of(ConnectionEvent.Type.values())
                .filter(known -> known.value() == CmEvent.EVENT.get(event))
                .findFirst()
                .orElse(null);
        ConnectionParameters parameters = new ConnectionParameters();
        DatagramTarget target = null;
        long token = 0;
        if (space == PortSpace.UDP) {
            long datagram = CmEvent.UD.in(event);
            token = UdParam.PRIVATE_DATA.get(datagram);
            parameters.privateData(NativeMemory.getBytes(token, UdParam.PRIVATE_DATA_LEN.getInt(datagram)));
            if (type == ConnectionEvent.Type.ESTABLISHED || type == ConnectionEvent.Type.MULTICAST_JOIN) {
                target = new DatagramTarget(
                        AdapterPort.decode(UdParam.AH_ATTR.in(datagram)),
                        UdParam.QP_NUM.getInt(datagram),
                        UdParam.QKEY.getInt(datagram));
            }
        } else {
            long connection = CmEvent.CONN.in(event);
            parameters
                    .privateData(NativeMemory.getBytes(
                            ConnParam.PRIVATE_DATA.get(connection), ConnParam.PRIVATE_DATA_LEN.getInt(connection)))
                    .responderResources(ConnParam.RESPONDER_RESOURCES.getInt(connection))
                    .initiatorDepth(ConnParam.INITIATOR_DEPTH.getInt(connection))
                    .retryCount(ConnParam.RETRY_COUNT.getInt(connection))
                    .rnrRetry(ConnParam.RNR_RETRY_COUNT.getInt(connection))
                    .queuePairNumber(ConnParam.QP_NUM.getInt(connection));
        }
        return new KernelEvent(
                CmEvent.ID.get(event),
                CmEvent.LISTEN_ID.get(event),
                type,
                CmEvent.STATUS.getInt(event),
                parameters,
                target,
                token);
    }
}
