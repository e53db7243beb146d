package io.softverbs.examples.pingpong;

import io.softverbs.api.Access;
import io.softverbs.api.Capability;
import io.softverbs.api.Endpoint;
import io.softverbs.api.Gid;
import io.softverbs.api.MemoryRegion;
import io.softverbs.api.Mtu;
import io.softverbs.api.ProtectionDomain;
import io.softverbs.api.QueuePair;
import io.softverbs.api.QueuePairAttributes;
import io.softverbs.api.QueuePairConfig;
import io.softverbs.api.ReceiveRequest;
import io.softverbs.api.SendRequest;
import io.softverbs.api.SharedReceiveQueue;
import io.softverbs.api.WorkCompletion;
import io.softverbs.api.XrcDomain;
import io.softverbs.examples.cli.Control;
import io.softverbs.examples.cli.Devices;
import io.softverbs.examples.cli.End;
import io.softverbs.examples.cli.Failure;
import io.softverbs.examples.cli.HexFields;
import io.softverbs.examples.cli.TcpControl;
import io.softverbs.provider.SoftDevice;
import java.io.IOException;
import java.nio.channels.ServerSocketChannel;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * The counterpart of {@code ibv_xsrq_pingpong}. Here the server sends first, and one queue takes every client's
 * messages.
 */
@Command(
        name = "xrc-pingpong",
        description = "Play ping-pong on extended reliable connections, like ibv_xsrq_pingpong.",
        footer = {"%nExample:", "  softverbs xrc-pingpong --pair -n 100"})
public final class XrcPingPong extends PingPongCommand {
    private static final int RECORD_LENGTH = 66;
    private static final byte[] END = "END\0".getBytes(StandardCharsets.US_ASCII);

    @Option(
            names = {"-m", "--mtu"},
            paramLabel = "BYTES",
            description = MTU_HELP)
    Mtu mtu = Mtu.MTU_1024;

    @Option(
            names = {"-c", "--clients"},
            paramLabel = "COUNT",
            description = "The number of clients that a server waits for. Default: 1.")
    int clients = 1;

    @Option(
            names = {"-n", "--num_tests", "--iters"},
            paramLabel = "COUNT",
            description = "The number of exchanges with each client. Default: 5.")
    int iterations = 5;

    /** The two halves of an end's connection, and the queue that takes its messages. */
    private record Address(int lid, int receiver, int sender, int psn, int srq, Gid gid) {
        byte[] encode() {
            return HexFields.encode(
                    "%04x:%06x:%06x:%06x:%06x:%016x%016x", lid, receiver, sender, psn, srq, gid.high(), gid.low());
        }

        void print(End end, String whose) {
            end.out()
                    .printf(
                            "%8s: LID %04x, QPN RECV %06x SEND %06x, PSN %06x, SRQN %06x, GID %s%n",
                            whose, lid, receiver, sender, psn, srq, HexFields.describe(gid));
        }
    }

    private static final class Partner {
        final Control control;
        final PingPongEnd end;
        final SendRequest request = new SendRequest().send().signaled();
        int posted;

        Partner(Control control, PingPongEnd end) {
            this.control = control;
            this.end = end;
        }
    }

    @Override
    void validate() {
        Failure.requireRange("-n", iterations, 1, Integer.MAX_VALUE);
        Failure.requireRange(ends.isPaired() ? "in a pair, -c" : "-c", clients, 1, ends.isPaired() ? 1 : 1024);
    }

    @Override
    void play(End end) throws IOException, InterruptedException {
        Devices.require(end.device(), Capability.XRC);
        Game game = new Game(end, end.isClient() ? 1 : clients);
        try {
            game.meet();
            game.play();
            game.part();
        } finally {
            for (Partner partner : game.partners) {
                partner.control.close();
            }
        }
        end.out().println("success");
    }

    private final class Game {
        final End end;
        final int count;
        final ProtectionDomain pd;
        final XrcDomain domain;
        final CompletionWaiter completions;
        final SharedReceiveQueue srq;
        final MemoryRegion outbox;
        final ReceiveRequest receive;
        final List<Partner> partners = new ArrayList<>();
        final Map<Integer, Partner> byQueuePair = new HashMap<>();

        Game(End end, int count) {
            this.end = end;
            this.count = count;
            pd = end.device().allocateProtectionDomain();
            domain = end.device().createXrcDomain();
            completions = new CompletionWaiter(end, 2 * count, events);
            srq = pd.createSharedReceiveQueue(count, 1, domain, completions.queue());
            outbox = pd.register(Devices.allocate(size));
            // Nobody reads the messages, so they all land in one place.
            MemoryRegion inbox = pd.register(Devices.allocate(size), Access.LOCAL_WRITE);
            end.device().extension(SoftDevice.class).ifPresent(soft -> soft.allowOverlap(inbox));
            receive = new ReceiveRequest().sge(inbox, 0, size);
            for (int i = 0; i < count; i++) {
                srq.postReceive(receive);
            }
        }

        void meet() throws IOException, InterruptedException {
            if (end.isClient()) {
                connect(TcpControl.open(end));
                return;
            }
            try (ServerSocketChannel listener = TcpControl.listen(end)) {
                while (partners.size() < count) {
                    connect(TcpControl.accept(end, listener));
                }
            }
        }

        private void connect(Control control) throws IOException, InterruptedException {
            QueuePair sender = pd.createQueuePair(
                    QueuePairConfig.xrcSend(completions.queue()).maxSendRequests(1));
            QueuePair receiver = domain.createReceiveQueuePair();
            Partner partner = new Partner(control, new PingPongEnd(sender, !end.isClient()));
            partners.add(partner);
            byQueuePair.put(sender.number(), partner);
            byQueuePair.put(receiver.number(), partner);

            Endpoint own = sender.endpoint();
            Address local =
                    new Address(own.lid(), receiver.number(), sender.number(), own.psn(), srq.number(), own.gid());
            local.print(end, "local");
            HexFields fields = new HexFields(
                    end, end.isClient() ? control.swap(end, local.encode()) : control.receive(RECORD_LENGTH));
            Address remote = new Address(
                    fields.nextInt(4),
                    fields.nextInt(6),
                    fields.nextInt(6),
                    fields.nextInt(6),
                    fields.nextInt(6),
                    fields.nextGid());
            HexFields.requireGid(remote.gid());
            remote.print(end, "remote");

            receiver.connect(
                    new Endpoint(remote.gid(), remote.lid(), remote.sender(), remote.psn(), mtu),
                    new QueuePairAttributes().pathMtu(mtu));
            sender.connect(
                    new Endpoint(remote.gid(), remote.lid(), remote.receiver(), remote.psn(), mtu),
                    overrides(sender, mtu));
            partner.request.sge(outbox, 0, size).remoteSrq(remote.srq());
            if (!end.isClient()) {
                control.send(local.encode());
            }
        }

        void play() throws InterruptedException {
            partners.forEach(this::sendIfDue);
            for (long left = 2L * count * iterations; left > 0; left--) {
                WorkCompletion done = completions.next();
                Partner partner = Objects.requireNonNull(byQueuePair.get(done.queuePairNumber()));
                if (partner.end.note(done)) {
                    srq.postReceive(receive);
                }
                sendIfDue(partner);
            }
        }

        private void sendIfDue(Partner partner) {
            if (partner.posted < iterations && partner.end.sendIfDue(partner.request.id(partner.posted))) {
                partner.posted++;
            }
        }

        void part() throws IOException, InterruptedException {
            for (Partner partner : partners) {
                if (!Arrays.equals(partner.control.swap(end, END), END)) {
                    throw end.stranger();
                }
            }
        }
    }
}
