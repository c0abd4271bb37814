// The words on one thread's native stack, and in its registers, that may refer into the heap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include <tricolor/base/out_of_memory.hpp>
#include <tricolor/base/stack_words.hpp>

namespace tricolor::detail {

/// A stack that its thread has left for a fiber's.
struct SuspendedStack {
    AddressRange bounds;
    Address top = nullptr;
    std::size_t floor = 0;
    const SuspendedStack* outer = nullptr;
};

/// For a heap without `ambiguous_roots`.
struct NoNativeStack {
    explicit NoNativeStack(const auto&... /*unused*/) {}
};

/// A stack is read twice. Its thread copies it when it blocks, because code inside `Blocked` moves
/// values between frames and registers at any time. A pause adds what is there by then, because
/// other threads may have written to the frames. All the passes of a pause get the same words.
template <class Starts, class Os>
class NativeStack : Stationary {
public:
    /// On the thread itself. What is `ignored` is the collector's own, and may lie on the stack.
    NativeStack(const Starts& starts, AddressRange ignored, const Os& os)
        : starts_(starts), ignored_(ignored), current_{os.stack_bounds()}, os_(os) {
        if (!grow()) raise(OutOfMemory(first_capacity * sizeof(Word)));
    }
    ~NativeStack() { os_.deallocate(words_); }

    // For the thread, while it runs.

    [[TRICOLOR_NOINLINE]] void capture() {
        Registers registers;
        spill(registers);
        copy_frames();
        keep_contents(&registers);  // after the call, so that the frame is still there during it
        // If this thread runs the pause, the collector's frames will lie where this one did.
        const Address past_registers = to_address(&registers + 1);
        if (current_.bounds.contains(past_registers)) current_.top = past_registers;
        captured_ = count_;
    }

    void switch_to(AddressRange fiber, SuspendedStack& suspended) {
        capture();
        suspended = current_;
        current_ = {fiber, nullptr, captured_, &suspended};
    }

    void switch_back() { current_ = *current_.outer; }

    // In a pause, by one worker at a time.

    void begin_pause() { is_read_ = false; }

    AddressRange words() {
        if (!std::exchange(is_read_, true)) {
            count_ = captured_;
            for (const SuspendedStack* stack = &current_; stack != nullptr; stack = stack->outer) {
                if (stack->top != nullptr) copy({stack->top, stack->bounds.end});
            }
        }
        return {to_address(words_), to_address(words_ + count_)};
    }

private:
    using Word = std::uintptr_t;

    static constexpr std::size_t first_capacity = 1024;

    [[TRICOLOR_NOINLINE]] void copy_frames() {
        current_.top = to_address(TRICOLOR_FRAME());
        if (current_.outer == nullptr && !current_.bounds.contains(current_.top)) {
            const AddressRange grown = os_.stack_bounds();
            if (grown.end == current_.bounds.end) current_.bounds = grown;
        }
        require(current_.bounds.contains(current_.top),
                "a mutator reached a safepoint on a stack that is neither its thread's nor that of "
                "the entered ParkedRootSource");
        side_stack_ = side_stack();
        count_ = current_.floor;
        copy({current_.top, current_.bounds.end});
    }

    void copy(AddressRange frames) {
        peek_words(frames, [this](Address at, std::span<Word> words) {
            keep(at, words);
            if (!address_sanitizer) return;
            for (const Word word : words) {
                peek_words(side_frame(side_stack_, from_integer(word)),
                           [this](Address frame, std::span<Word> locals) { keep(frame, locals); });
            }
        });
    }

    /// Lists those of the `words`, which lay `at` that address, that may refer into the heap.
    void keep(Address at, std::span<Word> words) {
        for (std::size_t i = 0; i < words.size(); ++i) {
            if (ignored_.contains(at + i * sizeof(Word))) words[i] = 0;
        }
        std::size_t last = words.size();
        starts_.for_each_address(words, [&](std::size_t index, Address /*address*/) {
            if (std::exchange(last, index) == index) return;
            require(count_ < capacity_ || grow(),
                    "the system refused the memory to list the references on a thread's stack");
            words_[count_++] = words[index];
        });
    }

    bool grow() {
        const std::size_t capacity = capacity_ == 0 ? first_capacity : 2 * capacity_;
        auto* words = static_cast<Word*>(os_.allocate(capacity * sizeof(Word)));
        if (words == nullptr) return false;
        if (words_ != nullptr) {
            std::copy_n(words_, count_, words);
            os_.deallocate(words_);
        }
        words_ = words;
        capacity_ = capacity;
        return true;
    }

    const Starts& starts_;
    AddressRange ignored_;
    SuspendedStack current_;  // its floor is how many words are those of the outer stacks
    [[TRICOLOR_OVERLAPS]] Os os_;
    Word* words_ = nullptr;
    std::size_t capacity_ = 0;
    std::size_t count_ = 0;
    std::size_t captured_ = 0;
    bool is_read_ = false;
    void* side_stack_ = nullptr;
};

}  // namespace tricolor::detail
