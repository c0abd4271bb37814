// Hands out the objects that are to be finalized, in an order of the user's.
#pragma once

#include <functional>
#include <map>

#include <tricolor/heap/heap.hpp>

namespace tricolor {

/// Use it in place of `Mutator::next_finalizable`, from one thread at a time. For the reverse order
/// of registration, keep a count in each object that is registered, and rank by that.
template <class Heap>
class FinalizerQueue {
public:
    using Value = typename Heap::Value;

    /// `rank(object)` must be no safepoint.
    explicit FinalizerQueue(std::function<std::int64_t(Value)> rank) : rank_(std::move(rank)) {}

    /// Of all that have been found dead, the one of the highest rank. One cycle's objects all
    /// arrive before it has ended. No safepoint. Throws `std::bad_alloc`, or what `rank` does, and
    /// then loses none.
    [[nodiscard]] std::optional<Value> next(typename Heap::Mutator& mutator) {
        const Turn turn(is_in_use_);
        while (take_one(mutator)) {
        }
        if (waiting_.empty()) return std::nullopt;
        return waiting_.extract(std::prev(waiting_.end())).mapped().get(mutator);
    }

private:
    using Waiting = std::multimap<std::int64_t, typename Heap::GlobalRoot>;

    class Turn : engine::Stationary {
    public:
        explicit Turn(std::atomic<bool>& is_in_use) : is_in_use_(is_in_use) {
            engine::require(!is_in_use.exchange(true, engine::acquire),
                            "a FinalizerQueue serves one caller at a time");
        }
        ~Turn() { is_in_use_.store(false, engine::release); }

    private:
        std::atomic<bool>& is_in_use_;
    };

    bool take_one(typename Heap::Mutator& mutator) {
        if (!spare_) {
            spare_ =
                waiting_.extract(waiting_.emplace(0, typename Heap::GlobalRoot(mutator, Value{})));
        }
        if (!awaits_rank_) {
            const std::optional<Value> object = mutator.next_finalizable();
            if (!object) return false;
            spare_.mapped().set(mutator, *object);
            awaits_rank_ = true;
        }
        spare_.key() = rank_(spare_.mapped().get(mutator));
        awaits_rank_ = false;
        waiting_.insert(std::exchange(spare_, {}));
        return true;
    }

    std::function<std::int64_t(Value)> rank_;
    Waiting waiting_;
    typename Waiting::node_type spare_;  // got before an object leaves the heap's queue
    bool awaits_rank_ = false;           // the spare holds an object
    std::atomic<bool> is_in_use_ = false;
};

}  // namespace tricolor
