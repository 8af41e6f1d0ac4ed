#include "inference/views.h"

#include "inference/wrapper_headers.h"

namespace mi {
namespace {

using Role = View::Role;

}  // namespace

Views::Views(const LinkedSnapshot& snapshot, Types& types, Slots& slots, std::deque<View>& views)
    : snapshot_(snapshot),
      types_(types),
      slots_(slots),
      views_(views),
      allocations_(snapshot.frames.size()),
      sized_sites_(snapshot.frames.size()) {
    for (const View& view : views) by_id_.push_back(&view);
}

ViewId Views::intern(Role role, TypeId type, uint64_t offset, const Handle* handle, std::string_view name) {
    const auto [entry, is_new] = ids_.try_emplace({role, type, offset, handle}, views_.size());
    if (!is_new) return entry->second;
    View view{role, std::string(name), type, offset};
    view.stride = types_[view.type].size;
    view.type_name = types_[view.type].name;
    view.type_alias = types_[view.type].alias;
    if (handle != nullptr) {
        view.part = handle->part;
        view.lookup = handle->lookup;
        view.order = handle->order;
        view.key = handle->key;
        view.key_offset = handle->key_offset;
    }
    handles_.resize(views_.size());
    handles_.push_back(handle);
    if (view.name.empty()) {
        view.name = types_[handle != nullptr ? handle->container : view.type].name +
                    (view.role == Role::array ? "[]" : "");
    }
    by_id_.push_back(&views_.emplace_back(std::move(view)));
    return entry->second;
}

void Views::find_whether_open(ViewId id) {
    const View& view = views_[id];
    is_open_.resize(views_.size());
    is_open_[id] = view.role == Role::array || view.role == Role::buffer ||
                   (view.role == Role::object && slots_.open_array_of(view.type));
}

ViewId Views::plain(Role role, TypeId type) { return intern(role, type, 0); }

ViewId Views::part(Role role, const Handle& handle, TypeId element, uint64_t offset) {
    return intern(role, element, offset, &handle);
}

ViewId Views::object(TypeId type) {
    const auto [entry, is_new] = objects_.try_emplace(type);
    if (!is_new) return entry->second;
    const std::optional<Wrapping>& wrapping = slots_.library_type(type).wrapping;
    if (!wrapping || !wrapping->is_heap_block()) return entry->second = plain(Role::object, type);

    const Type& inner = types_[wrapping->inner];
    if (wrapping->kind == Wrapping::Kind::node) {
        return entry->second = intern(Role::node, wrapping->inner, wrapping->offset, nullptr,
                                      "container node of " + inner.name);
    }
    const std::string owner = wrapping->shared_pointer.empty()
                                  ? types_[type].name.substr(0, types_[type].name.find(':')) + "::shared_ptr"
                                  : std::string(wrapping->shared_pointer);
    entry->second =
        wrapping->kind == Wrapping::Kind::counts
            ? intern(Role::support, type, 0, nullptr, owner + "<" + types_[inner.target].name + "> counts")
            : intern(Role::object, wrapping->inner, wrapping->offset);
    views_[entry->second].has_counts = true;
    // A deleter is the second template argument.
    const std::vector<TypeId>& arguments = types_[type].arguments;
    views_[entry->second].destroys_its_object =
        wrapping->kind != Wrapping::Kind::counts || arguments.size() < 2 || arguments[1] == no_type ||
        types_[arguments[1]].name.find("default_delete") != std::string::npos;
    return entry->second;
}

template <class Visit>
void Views::for_allocating_calls(StackId stack, Visit visit) {
    constexpr int most_wrappers = 12;
    for (int depth = 0; depth < most_wrappers && stack != 0;
         depth++, stack = snapshot_.frames[stack].caller) {
        const StackFrame& frame = snapshot_.frames[stack];
        if (frame.kind != StackFrame::Kind::code) return;
        const Allocation here = types_.allocated_at(frame.place);
        visit(frame.place, here);
        if (!here.passes_on) return;
    }
}

Allocation Views::allocation_of(Node block) {
    if (!snapshot_.is_plain_block(block)) return {};
    const StackId stack = snapshot_.objects.stack[block];
    std::optional<Allocation>& allocation = allocations_[stack];
    if (allocation) return *allocation;
    // Of the types that the allocation wrappers and their caller give the block, take the largest.
    for_allocating_calls(stack, [&](Place, const Allocation& here) {
        if (!allocation || types_[here.type].size > types_[allocation->type].size ||
            here.kind == Allocation::Kind::text)
            allocation = here;
    });
    return allocation ? *allocation : allocation.emplace();
}

TypeId Views::received_type_of(Node block) {
    const Allocation allocation = allocation_of(block);
    if (allocation.kind != Allocation::Kind::received || allocation.type == no_type) return no_type;
    const StackId stack = snapshot_.objects.stack[block];
    if (types_[allocation.type].size == snapshot_.objects.size[block]) return allocation.type;
    if (!has_header_) has_header_ = stacks_with_headers(snapshot_);
    const bool is_behind_header =
        (*has_header_)[stack] && types_.allocated_at(snapshot_.frames[stack].place).type != allocation.type;
    return is_behind_header ? no_type : allocation.type;
}

uint32_t Views::sized_site_of(Node block) {
    if (!snapshot_.is_plain_block(block)) return 0;
    const StackId stack = snapshot_.objects.stack[block];
    const uint64_t size = snapshot_.objects.size[block];
    SizedSite& site = sized_sites_[stack];
    // If one stack has allocated several sizes, the size is not a constant.
    if (site.size != UINT64_MAX) return site.size == size ? site.number : 0;
    site.size = size;
    for_allocating_calls(stack, [&](Place place, const Allocation& here) {
        if (site.number == 0 && size != 0 && here.constant_size == size)
            site.number = site_numbers_.try_emplace({place.module, place.address}, site_numbers_.size() + 1)
                              .first->second;
    });
    return site.number;
}

ViewId Views::evident(Node block) {
    const uint64_t size = snapshot_.objects.size[block];
    const Allocation allocation = allocation_of(block);
    if (allocation.kind == Allocation::Kind::object || allocation.kind == Allocation::Kind::functor) {
        const Type& made = types_[allocation.type];
        if (made.size == size) return object(allocation.type);
        // An array of objects with destructors starts with their count.
        const uint64_t stride = made.kind == Type::Kind::array ? types_[made.target].size : 0;
        if (stride != 0 && size % stride == 0) return plain(Role::array, made.target);
        const uint64_t count_bytes = std::max<uint64_t>(8, types_.alignment_of(allocation.type));
        if (stride != 0 && size % stride == count_bytes % stride) return array(made.target, count_bytes);
    }
    const ClassId id = snapshot_.class_of(block);
    const TypeId type = id != 0 ? types_.of_class(id) : no_type;
    if (type == no_type || types_[type].size == 0 || types_[type].size > size) return 0;
    // A larger block holds an array of them, or something that has one as its first member.
    return snapshot_.could_have_size(block, types_[type].size) ? object(type) : plain(Role::prefix, type);
}

ViewId Views::of_storage(Node block) {
    const Allocation allocation = allocation_of(block);
    const uint64_t size = snapshot_.objects.size[block], stride = types_[allocation.type].size;
    if (allocation.kind != Allocation::Kind::storage || stride == 0 || size % stride != 0) return 0;
    // A container that asks for bytes, or for units of alignment, keeps something else in them.
    const Type& unit = types_[allocation.type];
    const bool has_references = snapshot_.references.first[block] != snapshot_.references.first[block + 1];
    if (stride == 1 ? has_references : unit.kind == Type::Kind::record && unit.fields.empty()) return 0;
    return size == stride && slots_.library_type(allocation.type).wrapping
               ? object(allocation.type)
               : plain(Role::array, allocation.type);
}

}  // namespace mi
