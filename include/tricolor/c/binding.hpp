// What lies behind the opaque types of the C interface.
#pragma once

#include <variant>

#include <tricolor/c/fields.hpp>
#include <tricolor/heap/finalizer_queue.hpp>

namespace tricolor::detail {

/// Runs `action`, and turns what it throws into `*error`, if that is given.
tc_status attempt(tc_error* error, const auto& action) {
    const auto report = [error](tc_status status, const std::exception& cause) {
        if (error == nullptr) return status;
        std::snprintf(error->message, sizeof error->message, "%s", cause.what());
        return error->status = status;
    };
    try {
        action();
    } catch (const std::bad_alloc& cause) {
        return report(TC_OUT_OF_MEMORY, cause);
    } catch (const std::invalid_argument& cause) {
        return report(TC_BAD_OPTION, cause);
    } catch (const std::runtime_error& cause) {
        return report(TC_FAILED, cause);
    }
    return TC_OK;
}

inline HeapOptions options_from(const tc_options& given) {
    const auto workers = [](int count) {
        return count < 0 ? std::nullopt : std::optional(static_cast<unsigned>(count));
    };
    HeapOptions options{.max_bytes = given.max_bytes,
                        .min_bytes = given.min_bytes,
                        .soft_limit_bytes = given.soft_limit_bytes,
                        .pause_workers = workers(given.pause_workers),
                        .concurrent_workers = workers(given.concurrent_workers),
                        .pretouch = given.pretouch,
                        .pause_goal = Duration(given.pause_goal_ns),
                        .stress = given.stress,
                        .soft_lifetime_per_free_mib = Duration(given.soft_lifetime_per_free_mib_ns),
                        .log = {.topics = given.log_topics != nullptr ? given.log_topics : ""},
                        .stuck_thread_warning = Duration(given.stuck_thread_warning_ns),
                        .idle_delay = Duration(given.idle_delay_ns),
                        .pacer = given.pacer,
                        .room_factor = given.room_factor};
    if (given.on_soft_limit != nullptr) {
        options.on_soft_limit = [given](const OutOfMemory& error) {
            return given.on_soft_limit(given.context, error.requested_bytes(), error.limit_bytes());
        };
    }
    if (given.log_sink != nullptr) {
        options.log.sink = [given](std::string_view line) {
            given.log_sink(given.context, line.data(), line.size());
        };
    }
    if (given.max_roots == 0 || given.max_roots > PTRDIFF_MAX / sizeof(tc_value))
        reject_option("max_roots must be at least 1, and fit in memory");
    return options;
}

template <class Config>
Config config_of(const Mutator<Config>&);

template <class Heap>
struct CBinding {
    using Config = decltype(config_of(std::declval<typename Heap::Mutator>()));
    using Model = typename Config::Model;
    using Encoding = typename Heap::Encoding;
    using Value = typename Heap::Value;
    using Barrier = decltype(Config::Thread::barrier);
    using Handle =
        std::variant<typename Heap::GlobalRoot, typename Heap::WeakRoot, typename Heap::Pin>;

    static_assert(sizeof(Value) == sizeof(tc_value) && !NarrowEncoding<Encoding>,
                  "the C interface needs values and slots as wide as a pointer");
    static_assert(
        requires { Encoding::address_mask; },
        "the C interface needs `address_mask` in the encoding: the bits that leave, of "
        "any reference, an address in the first granule of its object");
    static_assert(card_bytes == 1U << TC_CARD_SHIFT &&
                  AllocationBuffer::zeroed_ahead == TC_PREFETCH_BYTES &&
                  offsetof(AllocationBuffer, limit) == offsetof(tc_buffer, limit));

    static constexpr bool has_inline_allocation =
        !Config::checked && !Config::ambiguous_roots && Config::prefix_bytes == 0;

    static Value value(tc_value bits) { return std::bit_cast<Value>(bits); }
    static tc_value bits(Value given) { return std::bit_cast<tc_value>(given); }

    struct CHeap {
        explicit CHeap(const tc_options& given)
            : heap(options_from(given), make_model(given.context)), max_roots(given.max_roots) {
            if (given.finalizer_rank == nullptr) return;
            finalizers = std::make_shared<FinalizerQueue<Heap>>([given](Value object) {
                return given.finalizer_rank(given.context, bits(object));
            });
        }

        Heap heap;
        std::size_t max_roots;
        std::shared_ptr<FinalizerQueue<Heap>> finalizers;  // a mutator may outlive this
    };

    struct CMutator : tc_mutator {
        CMutator(CHeap& owner, const char* name)
            : tc_mutator{},
              stack(new Value[owner.max_roots]),
              finalizers(owner.finalizers),
              mutator(owner.heap, name != nullptr ? name : "") {
            roots = reinterpret_cast<tc_value*>(stack.get());
            roots_limit = roots + owner.max_roots;
            source.emplace(mutator, [this](typename Heap::RootVisitor& visit) {
                visit(std::span(stack.get(), reinterpret_cast<Value*>(roots)));
            });
            buffer = has_inline_allocation ? reinterpret_cast<tc_buffer*>(&thread().claims.buffer)
                                           : &no_room;
            refused_header_bits = Header::reserved_bits | Objects<Model>::lent_bits;
            alignment_mask = Config::alignment - 1;
            region_shift = std::countr_zero(Config::Layout::region_bytes);
            address_mask = Encoding::address_mask;
            heap_begin = to_integer(Access::core(mutator).layout.heap().begin);
            heap_bytes = Access::core(mutator).layout.heap().size();
            refresh();
        }

        typename Config::Thread& thread() { return Access::thread(mutator); }

        /// After each safepoint, since only those change the barriers.
        void refresh() {
            BarrierTables tables;
            thread().barrier.describe(tables);
            const bool is_all_slow = Config::checked || !tables.is_complete;
            const bool owes = thread().debt != 0 && thread().no_collection_scopes == 0;
            attention = Config::checked || owes ? &always : &thread().state_word();
            open_stamp = thread().open_stamp;
            fates = is_all_slow ? nullptr : static_cast<const std::uint8_t*>(tables.fates);
            tests_loads =
                Config::checked || fates != nullptr || (is_all_slow && Barrier::tests_loads);
            slow_stores = is_all_slow || thread().barrier.is_logging();
            slow_inits = Config::checked || (Barrier::sees_inits && thread().claims.may_be_old);
            tracking = reinterpret_cast<const std::atomic<std::uint8_t>*>(tables.tracking);
            cards = reinterpret_cast<const std::atomic<std::uint8_t>*>(tables.cards);
            same_age_bytes = tables.same_age_bytes;
        }

        std::unique_ptr<Value[]> stack;  // NOLINT(modernize-avoid-c-arrays): it stays untouched
        std::shared_ptr<FinalizerQueue<Heap>> finalizers;
        typename Heap::Mutator mutator;
        std::optional<typename Heap::RootSource> source;
        std::optional<typename Heap::Blocked> blocked;
        tc_error error{};
        tc_buffer no_room{};
        const std::atomic<unsigned> always = 1;
    };

    /// Gives a mutator for one expression that may be a safepoint.
    class Refreshing : Stationary {
    public:
        explicit Refreshing(tc_mutator* given) : owner_(static_cast<CMutator&>(*given)) {}
        ~Refreshing() { owner_.refresh(); }
        typename Heap::Mutator* operator->() const { return &owner_.mutator; }
        typename Heap::Mutator& operator*() const { return owner_.mutator; }

    private:
        CMutator& owner_;
    };

    /// Calls `action(mutator)`, which is generic, only if the heap has what it needs.
    template <bool IsPossible>
    static void only_if(tc_mutator* m, const char* otherwise, const auto& action) {
        if constexpr (IsPossible) {
            action(static_cast<CMutator&>(*m).mutator);
        } else {
            fail(otherwise);
        }
    }

    static void with_owners(tc_mutator* m, const auto& action) {
        only_if<HasOwners<Model>>(m, "owners need `has_owners` in the model", action);
    }

private:
    static Model make_model(void* context) {
        if constexpr (std::is_constructible_v<Model, void*>) {
            return Model(context);
        } else {
            return Model{};
        }
    }
};

}  // namespace tricolor::detail
