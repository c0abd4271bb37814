// An array whose length is chosen once, such as one with an element for each worker.
#pragma once

#include <new>

#include <tricolor/base/stationary.hpp>

namespace tricolor::engine {

/// Unlike a vector it takes elements that cannot move, and it is far quicker to compile.
template <class T>
class FixedArray : Stationary {
public:
    /// Each element is `T(arguments...)`.
    template <class... Arguments>
    explicit FixedArray(std::size_t size, Arguments&&... arguments)
        : FixedArray(
              static_cast<T*>(::operator new (size * sizeof(T), std::align_val_t{alignof(T)}))) {
        for (; size_ < size; ++size_) new (elements_ + size_) T(arguments...);
    }
    ~FixedArray() {
        while (size_ != 0) elements_[--size_].~T();
        ::operator delete (elements_, std::align_val_t{alignof(T)});
    }

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] T* data() const { return elements_; }
    [[nodiscard]] T* begin() const { return elements_; }
    [[nodiscard]] T* end() const { return elements_ + size_; }
    T& operator[](std::size_t index) const { return elements_[index]; }

private:
    explicit FixedArray(T* memory) : elements_(memory) {}

    T* elements_;
    std::size_t size_ = 0;
};

}  // namespace tricolor::engine
