// Carries whole buffers from the threads that fill them to the threads that empty them.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <span>

#include <boost/lockfree/stack.hpp>

#include <tricolor/base/contract.hpp>
#include <tricolor/work/tag_guard.hpp>

namespace tricolor::detail {

/// Grows on demand up to a limit. Neither side waits for a buffer, and a refusal loses nothing.
template <class Item, std::size_t Capacity, class Os>
class BufferExchange : Stationary {
public:
    BufferExchange(std::size_t max_buffers, const Os& os) : os_(os), max_buffers_(max_buffers) {}

    ~BufferExchange() {
        while (Buffer* buffer = pop(full_)) os_.deallocate(buffer);
        trim(0);
    }

    /// Hands over what `fill(span)` writes; it returns how many items that were. Returns false,
    /// without calling it, if no buffer can be had.
    template <class Fill>
    [[nodiscard]] bool produce(Fill&& fill) {
        Buffer* buffer = pop(empty_);
        if (buffer == nullptr) buffer = grow();
        if (buffer == nullptr) return false;
        buffer->size = fill(std::span(buffer->items));
        waiting_.fetch_add(1, relaxed);  // first, so that the count never falls short
        push(full_, buffer);
        return true;
    }

    /// Passes the items of one buffer to `use(span)`. Returns false if there was none.
    template <class Use>
    bool consume(Use&& use) {
        Buffer* buffer = waiting() == 0 ? nullptr : pop(full_);
        if (buffer == nullptr) return false;
        waiting_.fetch_sub(1, relaxed);
        use(std::span<const Item>(buffer->items.data(), buffer->size));
        push(empty_, buffer);
        return true;
    }

    [[nodiscard]] std::size_t waiting() const { return waiting_.load(relaxed); }
    [[nodiscard]] std::size_t buffers() const { return buffers_.load(relaxed); }

    /// Frees empty buffers until only `keep` buffers are left.
    void trim(std::size_t keep) {
        const std::lock_guard lock(growth_mutex_);
        while (buffers() > keep) {
            Buffer* buffer = pop(empty_);
            if (buffer == nullptr) return;
            os_.deallocate(buffer);
            buffers_.fetch_sub(1, relaxed);
        }
    }

private:
    struct Buffer {
        std::size_t size;
        std::array<Item, Capacity> items;
    };
    // Later Boosts default to an allocator that does not link without exceptions.
    using Stack =
        boost::lockfree::stack<Buffer*, boost::lockfree::allocator<std::allocator<Buffer*>>>;

    /// Each stack has a node reserved for every buffer, so a push never allocates.
    Buffer* grow() {
        const std::lock_guard lock(growth_mutex_);
        if (buffers() >= max_buffers_) return nullptr;
        if (buffers() == nodes_) {
            const auto hidden = hide_from_sanitizer();
            if (!try_allocating([this] { full_.reserve(1), empty_.reserve(1); })) return nullptr;
            ++nodes_;
        }
        void* memory = os_.allocate(sizeof(Buffer));
        if (memory == nullptr) return nullptr;
        buffers_.fetch_add(1, relaxed);
        return new (memory) Buffer;
    }

    void push(Stack& stack, Buffer* buffer) {
        const TagGuard::Operation guarded(tags_);
        const auto hidden = hide_from_sanitizer();
        require(stack.bounded_push(buffer), "a buffer has no node reserved for it");
    }

    Buffer* pop(Stack& stack) {
        const TagGuard::Operation guarded(tags_);
        const auto hidden = hide_from_sanitizer();
        Buffer* buffer = nullptr;
        return stack.pop(buffer) ? buffer : nullptr;
    }

    /// Boost.Lockfree reads nodes that another thread may be reusing, and discards what it read.
    /// ThreadSanitizer would report that in every user's program.
    std::unique_lock<std::mutex> hide_from_sanitizer() {
        return thread_sanitizer ? std::unique_lock(sanitizer_mutex_)
                                : std::unique_lock<std::mutex>();
    }

    TagGuard tags_;
    Stack full_{std::size_t{0}};
    Stack empty_{std::size_t{0}};
    std::atomic<std::size_t> waiting_ = 0;
    std::atomic<std::size_t> buffers_ = 0;
    [[TRICOLOR_OVERLAPS]] Os os_;
    std::size_t max_buffers_;
    std::size_t nodes_ = 0;
    std::mutex growth_mutex_;
    std::mutex sanitizer_mutex_;
};

}  // namespace tricolor::detail
