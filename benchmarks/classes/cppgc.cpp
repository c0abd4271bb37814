// The workloads on cppgc, whose defaults are concurrent marking and sweeping, and a scanned stack.
#include <cppgc/allocation.h>
#include <cppgc/default-platform.h>
#include <cppgc/garbage-collected.h>
#include <cppgc/heap.h>
#include <cppgc/member.h>
#include <cppgc/visitor.h>
#include <v8-initialization.h>

#include "report.hpp"

struct Oilpan {
    static inline cppgc::AllocationHandle* handle = nullptr;

    template <class T>
    struct Object : cppgc::GarbageCollected<T> {
        void Trace(cppgc::Visitor* visitor) const {  // NOLINT(readability-identifier-naming)
            const auto visit = [visitor](const auto&... fields) { (visitor->Trace(fields), ...); };
            static_cast<const T*>(this)->trace(visit);
        }
    };

    template <class T>
    using Field = cppgc::Member<T>;
    template <class T>
    using Back = cppgc::Member<T>;
    template <class T>
    using Local = T*;

    template <class T>
    class Array {
    public:
        explicit Array(std::size_t count)
            : fields_(cppgc::MakeGarbageCollected<Fields>(
                  *handle, cppgc::AdditionalBytes(count * sizeof(Field<T>)), count)) {}
        Field<T>& operator[](std::size_t index) { return fields_->data()[index]; }

    private:
        struct Fields : Object<Fields> {
            explicit Fields(std::size_t size) : count(size) {
                std::uninitialized_value_construct_n(data(), count);
            }
            Field<T>* data() const {
                return reinterpret_cast<Field<T>*>(const_cast<Fields*>(this) + 1);
            }
            void trace(auto& visit) const { std::for_each_n(data(), count, visit); }

            std::size_t count;
        };

        Fields* fields_;
    };

    struct Words : Object<Words> {
        void trace(auto& /*visit*/) const {}
        std::uint64_t first;
    };

    template <class T, class... Arguments>
    [[gnu::always_inline]] static T* make(Arguments&&... arguments) {
        return cppgc::MakeGarbageCollected<T>(*handle, std::forward<Arguments>(arguments)...);
    }
    static Words* make_words(std::size_t count) {
        return cppgc::MakeGarbageCollected<Words>(*handle, cppgc::AdditionalBytes(8 * (count - 1)));
    }
    static std::uint64_t* words(Words* object) { return reinterpret_cast<std::uint64_t*>(object); }

    template <class T>
    static T* raw(T* pointer) {
        return pointer;
    }
    template <class T>
    static T* raw(const cppgc::Member<T>& member) {
        return member;
    }
    static auto* lock(const auto& member) { return member.Get(); }
};

int main(int /*count*/, char** arguments) {
    const auto platform = std::make_shared<cppgc::DefaultPlatform>();
    v8::V8::InitializePlatform(platform->GetV8Platform());
    cppgc::InitializeProcess(platform->GetPageAllocator());
    const std::unique_ptr<cppgc::Heap> heap = cppgc::Heap::Create(platform);
    Oilpan::handle = &heap->GetAllocationHandle();
    classes::run(classes::all_for<Oilpan>(), arguments[1]);
}
