package io.softverbs.ibverbs.abi;

/** A C struct, by its name in the headers. */
public record Struct(String name, int size) {
    Member member(String memberName, int offset, int memberSize) {
        return new Member(name, memberName, offset, memberSize);
    }
}
