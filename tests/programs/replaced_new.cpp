// Replaces only the basic operator new and delete. All other forms must lead to these.
#include <new>

#include "host.h"

namespace {
constexpr size_t header = 32;
int balance = 0;
}  // namespace

NOINLINE void* operator new(size_t size) {
    if (size > 1 << 30) throw std::bad_alloc();
    balance++;
    auto* block = static_cast<char*>(malloc(size + header));
    return block + header;
}

NOINLINE void operator delete(void* block) noexcept {
    balance--;
    free(keep(static_cast<char*>(block)) - header);
}

int main() {
    const int before = balance;
    void* blocks[] = {keep(operator new[](1)), keep(operator new(2, std::nothrow)),
                      keep(operator new[](3, std::nothrow))};
    REQUIRE(balance == before + 3);
    operator delete[](blocks[0], 1);
    operator delete(blocks[1], 2);
    operator delete[](blocks[2], std::nothrow);
    REQUIRE(balance == before);
    REQUIRE(keep(operator new[](size_t{1} << 40, std::nothrow)) == nullptr);
    hold();
    say("ok");
}
