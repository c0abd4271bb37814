// A borrowed callable, for seams where a template would only cost compile time.
#pragma once

#include <type_traits>
#include <utility>

namespace tricolor::detail {

template <class Signature>
class FunctionRef;

/// Never allocates. The callable must outlive it.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
public:
    template <class Function>
    requires std::is_invocable_r_v<Result, const Function&, Arguments...> FunctionRef(
        const Function& function)  // NOLINT(google-explicit-constructor)
        : function_(&function), call_([](const void* erased, Arguments... arguments) -> Result {
              return (*static_cast<const Function*>(erased))(std::forward<Arguments>(arguments)...);
          }) {}

    Result operator()(Arguments... arguments) const {
        return call_(function_, std::forward<Arguments>(arguments)...);
    }

private:
    const void* function_;
    Result (*call_)(const void*, Arguments...);
};

}  // namespace tricolor::detail
