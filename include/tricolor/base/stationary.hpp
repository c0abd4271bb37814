// Objects that stay at one address, even across a fork.
#pragma once

namespace tricolor::engine {

/// In the child of a fork: replaces locks and conditions that vanished threads may hold or wait on.
template <class... Primitives>
void renew(Primitives&... primitives) {
    (new (&primitives) Primitives(), ...);
}

/// A base for objects that others point at.
class Stationary {
public:
    Stationary() = default;
    Stationary(const Stationary&) = delete;
    Stationary(Stationary&&) = delete;
    Stationary& operator=(const Stationary&) = delete;
    Stationary& operator=(Stationary&&) = delete;
    ~Stationary() = default;
};

}  // namespace tricolor::engine
