// A borrowed callable, for seams where a template would only cost compile time.
#pragma once

namespace tricolor::engine {

template <class Signature>
class FunctionRef;

/// Never allocates. The callable must outlive it.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
public:
    FunctionRef() = default;
    template <class Function>
    FunctionRef(const Function& function)  // NOLINT(google-explicit-constructor)
        : function_(&function), call_(&call<Function>) {}

    explicit operator bool() const { return call_ != nullptr; }
    Result operator()(Arguments... arguments) const { return call_(function_, arguments...); }

private:
    template <class Function>
    static Result call(const void* function, Arguments... arguments) {
        return (*static_cast<const Function*>(function))(arguments...);
    }

    const void* function_ = nullptr;
    Result (*call_)(const void*, Arguments...) = nullptr;
};

/// Gives an object's current address, or null if it is dead.
using Survivor = FunctionRef<void*(void*)>;
/// Makes an object live, and gives its current address.
using KeepAlive = FunctionRef<void*(void*)>;

}  // namespace tricolor::engine
