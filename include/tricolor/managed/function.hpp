// A closure in the heap, whose captures are traced.
#pragma once

#include <cstring>

#include <tricolor/managed/make.hpp>

namespace tricolor::managed {
namespace detail {

template <class Result, class... Arguments>
struct Callable : Collected {
    Result (*call)(Callable& self, Arguments&&... arguments) = nullptr;
};

/// C++ cannot list a lambda's captures. So each word that points into an object has a `Member` here
/// that stands for it, and those are renewed after each call that can change the captures.
template <class Body, class Result, class... Arguments>
class Closure : public Callable<Result, Arguments...> {
public:
    static constexpr Tracing tracing = Tracing::words;

    template <class Given>
    explicit Closure(std::in_place_t /*tag*/, Given&& given)
        : body_(copy_in(std::forward<Given>(given), Listening(*this))) {
        this->call = &invoke;
        renew();
    }

    void trace(Visitor& visit) const {
        for (std::size_t i = 0; i < words; ++i) {
            if (is_weak_[i]) {
                visit(*reinterpret_cast<const WeakMember<Collected>*>(word_at(i)));
            } else {
                visit(shadows_[i]);
            }
        }
    }

private:
    static constexpr std::size_t words = sizeof(Body) / sizeof(void*);

    /// For as long as the captures are being constructed.
    struct Listening {
        explicit Listening(Closure& closure) : own{closure.range(), closure.is_weak_.data()} {}
        Listening(const Listening&) = delete;
        Listening& operator=(const Listening&) = delete;
        ~Listening() { this_thread->captures = outer; }

        Captures own;
        const Captures* outer = std::exchange(this_thread->captures, &own);
    };

    struct Changing {
        ~Changing() { closure.renew(); }

        Closure& closure;
        FrameScope scope{context(), closure.range(), &closure};
    };

    template <class Given>
    static Body copy_in(Given&& given, const Listening& /*meanwhile*/) {
        return std::forward<Given>(given);
    }

    [[nodiscard]] Address word_at(std::size_t i) const {
        return to_address(std::addressof(body_)) + i * sizeof(void*);
    }
    [[nodiscard]] Range range() const { return {to_integer(std::addressof(body_)), sizeof(Body)}; }

    static Result invoke(Callable<Result, Arguments...>& callable, Arguments&&... arguments) {
        auto& self = static_cast<Closure&>(callable);
        if constexpr (std::is_invocable_v<const Body&, Arguments...>) {
            return static_cast<Result>(
                std::invoke(std::as_const(self.body_), std::forward<Arguments>(arguments)...));
        } else {
            const Changing changing{self};
            return static_cast<Result>(
                std::invoke(self.body_, std::forward<Arguments>(arguments)...));
        }
    }

    void renew() {
        for (std::size_t i = 0; i < words; ++i) {
            if (is_weak_[i]) continue;
            std::uintptr_t word = 0;
            std::memcpy(&word, word_at(i), sizeof word);
            // One byte back is in the same object for a pointer to its start, and just past its
            // end.
            void* object = context().mutator.find_object(Encoding::pointer_in(Bits{word} - 1));
            Internals::assign(shadows_[i],
                              object != nullptr ? Encoding::with_address(0, object) : 0);
        }
    }

    std::array<Member<Collected>, words> shadows_;
    std::array<bool, words> is_weak_{};
    alignas(Body) alignas(8) Body body_;
};

}  // namespace detail

template <class Signature>
class Function;

/// As `std::function`, for a field that `trace` visits or for a stack, but copies share one
/// closure. What that captures by value is kept alive: pointers, `Member`s and containers. A
/// captured `WeakMember` stays weak.
template <class Result, class... Arguments>
class Function<Result(Arguments...)> {
public:
    Function() = default;
    Function(std::nullptr_t) {}

    template <class Body>
    requires(!std::is_same_v<std::decay_t<Body>, Function> &&
             std::is_invocable_r_v<Result, std::decay_t<Body>&, Arguments...>)
        Function(Body&& body)  // NOLINT(bugprone-forwarding-reference-overload)
        : callable_(managed::make<detail::Closure<std::decay_t<Body>, Result, Arguments...>>(
              std::in_place, std::forward<Body>(body))) {}

    void trace(Visitor& visit) const { visit(callable_); }

    explicit operator bool() const { return static_cast<bool>(callable_); }
    bool operator==(std::nullptr_t) const { return !callable_; }

    Result operator()(Arguments... arguments) const {
        auto* callable = callable_.get();
        if (callable == nullptr) engine::raise(std::bad_function_call());
        return callable->call(*callable, std::forward<Arguments>(arguments)...);
    }

private:
    Member<detail::Callable<Result, Arguments...>> callable_;
};

}  // namespace tricolor::managed
