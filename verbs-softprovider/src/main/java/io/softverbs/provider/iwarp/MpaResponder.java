package io.softverbs.provider.iwarp;

import io.softverbs.provider.hca.Qp;
import io.softverbs.provider.link.ByteStream;
import java.util.function.Function;

/** The end that listens: it takes an MPA request, has the application answer it, and waits for the first FPDU. */
final class MpaResponder extends MpaHandshake implements Mpa.Request {
    private static final long PEER_NANOS = 10_000_000_000L;
    private static final long APPLICATION_NANOS = 60_000_000_000L;

    private enum Stage {
        AWAITING_REQUEST,
        AWAITING_ANSWER,
        /** The queue pair is in RTS, but may not send yet. */
        AWAITING_FIRST_FPDU,
        OPEN
    }

    private final MpaListener listener;
    private Stage stage = Stage.AWAITING_REQUEST;

    MpaResponder(IwarpPort port, ByteStream socket, MpaListener listener) {
        super(port, socket, socket.remoteAddress(), false);
        this.listener = listener;
        onTcpConnected();
        startTimer(PEER_NANOS);
    }

    @Override
    void onPeersFrame(MpaFrame request) {
        String unsupported = request.findUnsupported();
        if (unsupported != null) {
            sendRejection(new byte[0]);
            failBecausePeer("cannot be connected to: " + unsupported);
        } else {
            stage = Stage.AWAITING_ANSWER;
            listener.onRequest(this);
        }
    }

    /** Hands the request to the connection manager. */
    void offerTo(Function<Mpa.Request, Mpa.Observer> requests) {
        startTimer(APPLICATION_NANOS);
        reportTo(requests.apply(this));
    }

    private boolean awaitsAnswer() {
        return stage == Stage.AWAITING_ANSWER && !hasEnded();
    }

    @Override
    public void accept(Qp qp, Mpa.Parameters own) {
        if (!awaitsAnswer()) {
            return;
        }
        IwarpPort.checkConnect(qp, own);
        MpaFrame reply = peersFrame().reply(own, port.settings.wantsCrc() ? MpaFrame.CRC : 0);
        stream.send(reply.encode());
        listener.forget(this);
        stage = Stage.AWAITING_FIRST_FPDU;
        establish(
                qp,
                reply.has(MpaFrame.CRC),
                reply.readyMessages(),
                reply.ird(own.responderResources()),
                reply.ord(own.initiatorDepth()));
        if (reply.isPeerToPeer()) {
            startTimer(PEER_NANOS);
        } else {
            startTimer(port.settings.responderPauseNanos());
            reportEstablished();
        }
    }

    @Override
    public void reject(byte[] privateData) {
        if (awaitsAnswer()) {
            IwarpPort.checkPrivateData(privateData);
            sendRejection(privateData);
        }
        close();
    }

    private void sendRejection(byte[] privateData) {
        Mpa.Parameters own = new Mpa.Parameters(privateData, 0, 0);
        stream.send(peersFrame().reply(own, MpaFrame.REJECT).encode());
    }

    @Override
    void onFirstFpdu() {
        if (stage == Stage.AWAITING_FIRST_FPDU) {
            open();
        }
    }

    private void open() {
        stage = Stage.OPEN;
        stopTimer();
        transport().startSending();
        reportEstablished();
    }

    @Override
    void onTimeout() {
        if (stage == Stage.AWAITING_REQUEST) {
            failOnTimeout(describePeer() + " sent no MPA request");
        } else if (stage == Stage.AWAITING_ANSWER) {
            failOnTimeout("the request of " + describePeer() + " was not answered");
        } else if (peersFrame().isPeerToPeer()) {
            failOnTimeout(describePeer() + " sent no ready-to-receive message");
        } else {
            open();
        }
    }

    @Override
    void end(String reason) {
        listener.forget(this);
        super.end(reason);
    }
}
