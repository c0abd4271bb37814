// The workloads on std::shared_ptr. The process has one thread, so libstdc++ counts with no
// atomics.
#include <memory>

#include "report.hpp"

struct Counted {
    template <class T>
    struct Object {};
    template <class T>
    using Field = std::shared_ptr<T>;
    template <class T>
    using Back = std::weak_ptr<T>;
    template <class T>
    using Local = std::shared_ptr<T>;
    template <class T>
    using Array = std::vector<std::shared_ptr<T>>;
    using Words = std::uint64_t[];  // NOLINT(modernize-avoid-c-arrays)

    template <class T, class... Arguments>
    [[gnu::always_inline]] static Local<T> make(Arguments&&... arguments) {
        return std::make_shared<T>(std::forward<Arguments>(arguments)...);
    }
    static Local<Words> make_words(std::size_t count) {
        return std::make_shared_for_overwrite<Words>(count);
    }
    static std::uint64_t* words(const Local<Words>& object) { return object.get(); }
    static auto* raw(const auto& pointer) { return pointer.get(); }
    static auto lock(const auto& weak) { return weak.lock(); }
};

int main(int /*count*/, char** arguments) {
    classes::run(classes::all_for<Counted>(), arguments[1]);
}
