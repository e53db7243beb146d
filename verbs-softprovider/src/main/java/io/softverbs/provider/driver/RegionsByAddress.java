package io.softverbs.provider.driver;

import io.softverbs.api.rules.SendChecks;
import org.jspecify.annotations.Nullable;

/**
 * Finds the regions of a protection domain that hold a range of addresses, in logarithmic time and without allocating.
 * Regions may overlap, so it is an interval tree: a search tree by first address, in which each node knows the highest
 * address below it. It stays balanced as a treap does, with the random lkeys as priorities. Any thread may use it.
 */
final class RegionsByAddress {
    private @Nullable Node root;

    // The results of the present search.
    private int matches;
    private @Nullable RegionHandle match;

    private static final class Node {
        final RegionHandle handle;
        final int key;
        final long first;
        final long last;
        long highest;

        @Nullable
        Node left;

        @Nullable
        Node right;

        Node(RegionHandle handle) {
            this.handle = handle;
            key = handle.localKey();
            first = signed(handle.address());
            last = first + (handle.length() - 1);
            highest = last;
        }

        boolean isBefore(Node other) {
            return first != other.first ? first < other.first : key < other.key;
        }

        Node withChildren(@Nullable Node newLeft, @Nullable Node newRight) {
            left = newLeft;
            right = newRight;
            highest =
                    Math.max(last, Math.max(left == null ? last : left.highest, right == null ? last : right.highest));
            return this;
        }
    }

    /** Maps unsigned addresses to signed numbers in the same order. */
    private static long signed(long address) {
        return address + Long.MIN_VALUE;
    }

    synchronized void add(RegionHandle region) {
        if (region.length() > 0) {
            root = insert(root, new Node(region));
        }
    }

    /** Removes a region, whose address must not have changed since it was added. */
    synchronized void remove(RegionHandle region) {
        root = delete(root, new Node(region));
    }

    private static Node insert(@Nullable Node tree, Node added) {
        if (tree == null) {
            return added;
        }
        // The subtree's new root is rotated up if it has the higher priority.
        if (added.isBefore(tree)) {
            Node child = insert(tree.left, added);
            return child.key > tree.key
                    ? child.withChildren(child.left, tree.withChildren(child.right, tree.right))
                    : tree.withChildren(child, tree.right);
        }
        Node child = insert(tree.right, added);
        return child.key > tree.key
                ? child.withChildren(tree.withChildren(tree.left, child.left), child.right)
                : tree.withChildren(tree.left, child);
    }

    private static @Nullable Node delete(@Nullable Node tree, Node gone) {
        if (tree == null) {
            return null;
        }
        if (tree.key == gone.key) {
            return join(tree.left, tree.right);
        }
        return gone.isBefore(tree)
                ? tree.withChildren(delete(tree.left, gone), tree.right)
                : tree.withChildren(tree.left, delete(tree.right, gone));
    }

    private static @Nullable Node join(@Nullable Node low, @Nullable Node high) {
        if (low == null || high == null) {
            return low == null ? high : low;
        }
        return low.key > high.key
                ? low.withChildren(low.left, join(low.right, high))
                : high.withChildren(join(low, high.left), high.right);
    }

    /** Returns the one region that holds inline data given by raw address, or throws EINVAL. */
    synchronized RegionHandle holding(long address, long length, PdHandle domain) {
        long first = signed(address);
        long last = first + (length - 1);
        matches = 0;
        search(last < first ? null : root, first, last);
        RegionHandle found = match;
        match = null;
        if (found == null || matches > 1) {
            throw SendChecks.inlineAmbiguous(address, length, matches, domain);
        }
        return found;
    }

    private void search(@Nullable Node tree, long first, long last) {
        if (tree == null || tree.highest < last) {
            return;
        }
        search(tree.left, first, last);
        if (tree.first <= first) {
            if (tree.last >= last) {
                matches++;
                match = tree.handle;
            }
            search(tree.right, first, last);
        }
    }
}
