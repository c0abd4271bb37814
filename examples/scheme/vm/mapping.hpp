// Memory outside the heap that never moves.
#pragma once

#include <memory>
#include <span>
#include <string>

#include <tricolor/base/os.hpp>

#include "front/errors.hpp"

namespace scheme {

/// Addresses, of which a part takes memory only once it is committed.
class Mapping {
    using Os = tricolor::SystemOs;

public:
    /// The unit of all sizes and offsets: a multiple of any system's page.
    static constexpr std::size_t step = 64 << 10;

    Mapping(std::size_t bytes, std::string complaint)
        : memory_(Os::reserve(bytes / step * step, step), {bytes / step * step}),
          complaint_(std::move(complaint)) {
        if (!memory_) throw Error(complaint_);
    }

    [[nodiscard]] void* data() const { return memory_.get(); }
    [[nodiscard]] std::size_t size() const { return memory_.get_deleter().bytes; }

    void commit(void* begin, std::size_t bytes) const {
        if (!Os::commit(begin, bytes)) throw Error(complaint_);
    }
    /// They stay usable.
    static void discard(void* begin, std::size_t bytes) { Os::discard(begin, bytes); }

private:
    struct Release {
        std::size_t bytes;
        void operator()(void* memory) const { Os::release(memory, bytes); }
    };

    std::unique_ptr<void, Release> memory_;
    std::string complaint_;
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
        if (size_ * sizeof(Element) % Mapping::step == 0)
            memory_.commit(data() + size_, Mapping::step);
        data()[size_++] = element;
    }

private:
    Mapping memory_;
    std::size_t size_ = 0;
    std::string what_;
};

}  // namespace scheme
