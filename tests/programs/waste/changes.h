// For programs that hold memory which they do not use. Each line of input names an owner, and makes the
// change that `mi waste` advises for it.
#pragma once

#include "../host.h"

struct Change {
    std::string_view owner;
    void (*make)();
};

inline int change_on_request(std::initializer_list<Change> changes) {
    forget_pointers();
    say("ready");
    char line[100] = {};
    for (ssize_t size = 0; (size = read(0, line, sizeof line)) > 0; say("changed")) {
        for (const Change& change : changes) {
            if (change.owner == std::string_view(line, size - 1)) change.make();
        }
        forget_pointers();
    }
    say("ok");
    _exit(0);
}

template <class Table>
NOINLINE void drain(Table& table, long most, long left) {
    for (long key = 0; key < most; key++) table.insert({key, key});
    for (long key = left; key < most; key++) table.erase(key);
}
