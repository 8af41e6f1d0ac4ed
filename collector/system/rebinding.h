// A batch of changes that redirect functions exported by one module to other addresses. For start-up only.
#pragma once

#include "system/dynamic_symbols.h"
#include "system/kernel.h"
#include "system/linkage.h"

namespace mi::system {

class Rebinding {
public:
    explicit Rebinding(const link_map& definer) : definer_(definer) {}

    // With `to` as 0, the module no longer defines the name.
    void add(std::string_view name, uintptr_t from, uintptr_t to) {
        if (count_ == std::size(changes_)) return;
        // The loader skips a symbol whose value is 0.
        for_table_[count_] = {name, to != 0 ? to : definer_.l_addr};
        changes_[count_++] = {from, to};
    }

    // Applies the changes to future lookups: lazy binding, plugins and dlsym.
    void change_symbol_table() const { redirect_symbols(definer_, {for_table_, count_}); }

    // Applies the changes to the imports of `user` that the loader has already bound.
    void change_bindings_in(const link_map& user) const {
        Linkage(user).for_each_binding([&](const Linkage::Binding& binding) {
            for (size_t index = 0; index < count_; index++) {
                if (word_at(binding.slot) == changes_[index].from && binding.name == for_table_[index].name)
                    store_in_module(user, binding.slot, changes_[index].to);
            }
        });
    }

private:
    static constexpr size_t capacity = 400;
    struct Change {
        uintptr_t from, to;
    };

    const link_map& definer_;
    Redirection for_table_[capacity];
    Change changes_[capacity] = {};
    size_t count_ = 0;
};

}  // namespace mi::system
