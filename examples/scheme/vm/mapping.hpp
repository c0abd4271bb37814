// Memory outside the heap that never moves.
#pragma once

#include <sys/mman.h>

#include <memory>
#include <span>
#include <string>

#include "front/errors.hpp"

namespace scheme {

/// Zeroed pages, which take memory only once they are touched.
class Mapping {
public:
    Mapping(std::size_t bytes, const std::string& complaint) : memory_(nullptr, {bytes}) {
        constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
        if (memory == MAP_FAILED) throw Error(complaint);
        memory_.reset(memory);
    }

    [[nodiscard]] void* data() const { return memory_.get(); }
    [[nodiscard]] std::size_t size() const { return memory_.get_deleter().bytes; }
    void discard_contents() { madvise(data(), size(), MADV_DONTNEED); }

private:
    struct Unmap {
        std::size_t bytes;
        void operator()(void* memory) const { munmap(memory, bytes); }
    };

    std::unique_ptr<void, Unmap> memory_;
};

/// Grows in place, so that threads can use its elements while another adds more.
template <class Element>
class StableArray {
public:
    StableArray(std::size_t capacity, const std::string& what)
        : memory_(capacity * sizeof(Element), "no room for the table of " + what), what_(what) {}

    [[nodiscard]] Element* data() const { return static_cast<Element*>(memory_.data()); }

    // These need the lock of whoever adds elements.

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::span<Element> elements() const { return {data(), size_}; }

    void push_back(Element element) {
        if (size_ == memory_.size() / sizeof(Element)) {
            throw Error("a program may have at most " + std::to_string(size_) + " " + what_);
        }
        data()[size_++] = element;
    }

private:
    Mapping memory_;
    std::size_t size_ = 0;
    std::string what_;
};

}  // namespace scheme
