// Lua's model and heap, from which the C interface is made.
#include <tricolor/tools/timeline.hpp>
#include <tricolor/tricolor.hpp>

#include "places.hpp"

namespace port {

class Model {
public:
    using Encoding = tricolor::PlainPointers<void>;
    static constexpr bool has_owners = true;

    explicit Model(void* state) : g_(static_cast<global_State*>(state)) {}

    static std::size_t size(const void* object, std::uint64_t header) {
        if (const std::size_t bytes = header >> GC_SIZE_SHIFT & GC_MAX_SIZE_IN_HEADER) return bytes;
        if (tag_of(header) == LUA_VLNGSTR)
            return sizelstring(static_cast<const TString*>(object)->u.lnglen);
        const auto* userdata = static_cast<const Udata*>(object);
        return sizeudata(userdata->nuvalue, userdata->len);
    }

    void trace(void* object, std::uint64_t header, auto& visit) const {
        const int tag = tag_of(header);
        if (tag == GC_PART || novariant(tag) == LUA_TSTRING) return;
        visit.places([=, this](Places& places) {
            switch (tag) {
            case LUA_VTABLE: return scan(places, *static_cast<Table*>(object), *g_);
            case LUA_VLCL: return scan(places, *static_cast<LClosure*>(object));
            case LUA_VCCL: return scan(places, *static_cast<CClosure*>(object));
            case LUA_VUSERDATA: return scan(places, *static_cast<Udata*>(object));
            case LUA_VUPVAL: return scan(places, *static_cast<UpVal*>(object));
            case LUA_VPROTO: return scan(places, *static_cast<Proto*>(object));
            case LUA_VTHREAD: return scan(places, *thread_in(object));
            default: return scan_roots(places, *g_);
            }
        });
    }

    /// Lua keeps its own count of what it frees.
    std::size_t dispose(void* object, std::uint64_t header) const {
        lua_State* lua = g_->mainthread;
        switch (tag_of(header)) {
        case LUA_VTABLE: luaH_free(lua, static_cast<Table*>(object)); break;
        case LUA_VPROTO: luaF_freeproto(lua, static_cast<Proto*>(object)); break;
        case LUA_VTHREAD: luaE_freethread(lua, thread_in(object)); break;
        default: gc_forget_string(g_, static_cast<TString*>(object));
        }
        return 0;
    }

    static const char* type_name(const void* /*object*/, std::uint64_t header) {
        const int tag = tag_of(header);
        return tag == GC_PART     ? "table part"
               : tag == GC_ANCHOR ? "state"
                                  : ttypename(novariant(tag));
    }

private:
    static int tag_of(std::uint64_t header) {
        return static_cast<int>(header >> GC_TAG_SHIFT & 63);
    }
    static lua_State* thread_in(void* object) {
        return reinterpret_cast<lua_State*>(static_cast<char*>(object) + sizeof(tc_header) +
                                            LUA_EXTRASPACE);
    }

    global_State* g_;
};

/// Lua lets its memory double between whole cycles, so pages are kept for that.
struct Doubling {
    static std::size_t most_room(std::size_t live_bytes) { return live_bytes + (8 << 20); }
    static std::size_t room_after(const tricolor::SizingMeasures& last) {
        return most_room(last.live_bytes);
    }
};

struct Parts : tricolor::DefaultParts {
    using Sizing = Doubling;
    using Observer = tricolor::TimelineObserver<1 << 14>;
    /// Lua's barriers come after the write, and have no old value.
    static constexpr bool incremental_update = true;
#ifdef CHECKED
    static constexpr bool checked = true;
#endif
};

}  // namespace port

#define TRICOLOR_C_HEAP tricolor::MarkRegionHeap<port::Model, port::Parts>
#include <tricolor/c/define_with_tools.hpp>
