package io.softverbs.provider.iwarp;

import io.softverbs.api.Errno;
import io.softverbs.api.Limit;
import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.link.ByteStream;
import java.net.InetSocketAddress;
import java.util.Set;

/** The end that connects: it sends the MPA request, checks the reply, and says that it is ready to receive. */
final class MpaInitiator extends MpaHandshake {
    private enum Stage {
        CONNECTING,
        AWAITING_REPLY,
        /** The queue pair is in RTS, but may not send yet. */
        PAUSED,
        OPEN
    }

    private final Qp qp;
    private final MpaFrame request;
    private Stage stage = Stage.CONNECTING;

    /** Starts on a socket that is connecting. */
    MpaInitiator(IwarpPort port, ByteStream socket, InetSocketAddress remote, Qp qp, Mpa.Parameters own) {
        super(port, socket, remote, true);
        this.qp = qp;
        request = MpaFrame.request(own, port.settings);
        reserve(qp);
    }

    @Override
    public void onConnected() {
        onTcpConnected();
        stage = Stage.AWAITING_REPLY;
        stream.send(request.encode());
    }

    @Override
    public void onConnectFailed(Errno errno, String reason) {
        fail(errno, reason);
    }

    /**
     * Follows RFC 6581: this end's IRD rises to the reply's ORD and its ORD falls to the reply's IRD (section 9.1), and
     * it sends a Terminate if it cannot have that IRD or any listed ready-to-receive message.
     */
    @Override
    void onPeersFrame(MpaFrame reply) {
        String unsupported = reply.findUnsupported();
        int ird = Math.max(request.ird(0), reply.ord(0));
        int limit = port.hca.profile().limit(Limit.MAX_QP_RD_ATOM);
        if (reply.has(MpaFrame.REJECT)) {
            end(describePeer() + " rejected the connection");
            report(Mpa.Observer::onRejected);
        } else if (unsupported != null) {
            failBecausePeer("cannot be connected to: " + unsupported);
        } else if (!IwarpPort.isConnectable(qp)) {
            String remote = IwarpPort.show(remoteAddress());
            fail(Errno.ECONNRESET, qp + " failed or was closed while it connected to " + remote);
        } else if (ird > limit) {
            refuse(TerminateCause.TOO_FEW_READS, "wants " + ird + " reads at a time, and max_qp_rd_atom is " + limit);
        } else if (reply.isPeerToPeer() && reply.readyMessages().isEmpty()) {
            refuse(TerminateCause.NO_READY_MESSAGE, "names no ready-to-receive message; try p2p=false");
        } else {
            stage = Stage.PAUSED;
            establish(qp, usesCrc(), Set.of(), ird, Math.min(request.ord(0), reply.ird(request.ord(0))));
            if (mayOverlookFirstFrame()) {
                startTimer(port.settings.initiatorPauseNanos());
            } else {
                open();
            }
        }
    }

    private boolean usesCrc() {
        return request.has(MpaFrame.CRC) || peersFrame().has(MpaFrame.CRC);
    }

    /**
     * Returns whether the reply could be from Linux's siw, which needs the pause and the reminder. It never lists more
     * than one ready-to-receive message, whereas RFC 6581 would have a responder list all that it takes.
     */
    private boolean mayOverlookFirstFrame() {
        return peersFrame().readyMessages().size() <= 1;
    }

    private void refuse(TerminateCause cause, String deed) {
        stream.send(new Terminate(cause.code, null).toFrame(usesCrc() ? port.crc : null));
        failBecausePeer(deed);
    }

    @Override
    void onFirstFpdu() {
        if (stage == Stage.PAUSED) {
            open();
        }
    }

    /** No FPDU may go before the ready-to-receive message (RFC 6581, section 5). */
    private void open() {
        stage = Stage.OPEN;
        stopTimer();
        peersFrame().readyMessages().stream().findFirst().ifPresent(transport()::sendReadyMessage);
        if (mayOverlookFirstFrame()) {
            startTimer(port.settings.reminderNanos());
        }
        transport().startSending();
        reportEstablished();
    }

    @Override
    void onTimeout() {
        switch (stage) {
            case CONNECTING -> failOnTimeout("nothing answered at " + IwarpPort.show(remoteAddress()));
            case AWAITING_REPLY -> failOnTimeout(describePeer() + " sent no MPA reply");
            case PAUSED -> open();
            case OPEN -> transport().remindSilentPeer();
        }
    }
}
