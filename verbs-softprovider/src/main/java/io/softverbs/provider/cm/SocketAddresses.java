package io.softverbs.provider.cm;

import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;

/** The addresses of devices that have sockets, which mean what they mean to the operating system. */
public final class SocketAddresses implements NetworkAddresses {
    @Override
    public boolean isAlias(InetAddress host) {
        return false;
    }

    /** A socket that is bound to a loopback address reaches only this machine. */
    @Override
    public boolean canReach(InetAddress own, InetAddress host) {
        try {
            return !own.isLoopbackAddress()
                    || host.isLoopbackAddress()
                    || NetworkInterface.getByInetAddress(host) != null;
        } catch (SocketException e) {
            return false;
        }
    }
}
