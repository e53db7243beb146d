package io.softverbs.provider.driver;

import io.softverbs.api.Limit;
import io.softverbs.api.MemoryWindow;
import io.softverbs.provider.engine.Hex;
import io.softverbs.provider.memory.Window;

/** A memory window. */
final class WindowHandle extends Resource implements MemoryWindow {
    final Window window;
    final PdHandle domain;

    WindowHandle(PdHandle domain, Window window) {
        super(domain.device);
        this.domain = domain;
        this.window = window;
    }

    @Override
    public Type type() {
        return window.type;
    }

    @Override
    public int remoteKey() {
        return window.announcedKey();
    }

    @Override
    Limit quota() {
        return Limit.MAX_MW;
    }

    @Override
    void release() {
        observer.onRevoking(window.remoteKey());
        device.hca().keys().remove(window);
    }

    @Override
    public String toString() {
        return "the window with rkey " + Hex.of(remoteKey());
    }
}
