#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace mi {

// A set of small numbers. Unlike a vector<bool>, it can be combined and stored a word at a time.
class Bits {
public:
    class Reference {
    public:
        Reference(uint64_t& word, size_t index) : word_(word), shift_(index % 64) {}
        Reference(const Reference&) = default;
        operator bool() const { return (word_ >> shift_ & 1) != 0; }  // NOLINT(google-explicit-constructor)
        Reference& operator=(bool value) {
            word_ = (word_ & ~(uint64_t{1} << shift_)) | uint64_t{value} << shift_;
            return *this;
        }
        // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it assigns the bit
        Reference& operator=(const Reference& other) { return *this = static_cast<bool>(other); }

    private:
        uint64_t& word_;
        unsigned shift_;
    };

    Bits() = default;
    explicit Bits(size_t size, bool value = false) : words_((size + 63) / 64), size_(size) {
        if (value) flip();
    }

    // The numbers below `size` that are members by is_member(number). It is quicker than setting them singly.
    template <class IsMember>
    static Bits where(size_t size, IsMember is_member) {
        Bits set(size);
        set.assign(0, size, is_member);
        return set;
    }
    // The same for a part of the set. `begin` is a multiple of 64, and so is `end` unless it is the size.
    template <class IsMember>
    void assign(size_t begin, size_t end, IsMember is_member) {
        for (size_t first = begin; first < end; first += 64) {
            uint64_t word = 0;
            for (size_t index = std::min(first + 64, end); index-- > first;)
                word = word * 2 + (is_member(static_cast<uint32_t>(index)) ? 1 : 0);
            words_[first / 64] = word;
        }
    }

    size_t size() const { return size_; }
    bool operator[](size_t index) const { return (words_[index / 64] >> index % 64 & 1) != 0; }
    Reference operator[](size_t index) { return {words_[index / 64], index}; }
    bool operator==(const Bits&) const = default;

    // New bits are clear.
    void resize(size_t size) {
        words_.resize((size + 63) / 64);
        size_ = size;
        clear_spare();
    }
    void push_back(bool value) {
        resize(size_ + 1);
        (*this)[size_ - 1] = value;
    }
    void flip() {
        for (uint64_t& word : words_) word = ~word;
        clear_spare();
    }

    // `other` has the same size.
    Bits without(const Bits& other) const {
        Bits rest = *this;
        for (size_t index = 0; index < words_.size(); index++) rest.words_[index] &= ~other.words_[index];
        return rest;
    }

    // Calls visit(index) for each set bit below `end`, rising.
    template <class Visit>
    void for_each(size_t end, Visit visit) const {
        for (size_t first = 0; first < std::min(end, size_); first += 64) {
            for (uint64_t rest = words_[first / 64]; rest != 0 && first + std::countr_zero(rest) < end;
                 rest &= rest - 1)
                visit(static_cast<uint32_t>(first + std::countr_zero(rest)));
        }
    }
    size_t count(size_t end = SIZE_MAX) const {
        end = std::min(end, size_);
        size_t total = end % 64 == 0 ? 0 : std::popcount(words_[end / 64] << (64 - end % 64));
        for (size_t index = 0; index < end / 64; index++) total += std::popcount(words_[index]);
        return total;
    }

    template <class Archive>
    void archive(Archive& each) {
        each(words_, size_);
    }

private:
    void clear_spare() {
        if (size_ % 64 != 0) words_.back() &= (uint64_t{1} << size_ % 64) - 1;
    }

    std::vector<uint64_t> words_;
    size_t size_ = 0;
};

}  // namespace mi
