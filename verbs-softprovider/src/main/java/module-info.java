/** The emulated adapter: loopback, RoCEv2 and iWARP devices, and their simulator. */
module io.softverbs.provider {
    requires transitive io.softverbs.api;
    requires io.netty.buffer;
    requires io.netty.common;
    requires io.netty.transport;
    requires jdk.net;
    requires org.slf4j;
    requires static io.netty.transport.classes.epoll;
    requires static io.netty.transport.unix.common;

    exports io.softverbs.provider;
    exports io.softverbs.provider.sim;

    uses io.softverbs.provider.DeviceOptions.Factory;

    provides io.softverbs.provider.DeviceOptions.Factory with
            io.softverbs.provider.assembly.Devices;
    provides io.softverbs.api.spi.VerbsProvider with
            io.softverbs.provider.assembly.SoftProvider;
}
