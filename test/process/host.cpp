// Loads a plug-in, runs it and unloads it, twice.
#include <dlfcn.h>

#include <cstdio>

int main(int /*count*/, char** arguments) {
    for (int round = 0; round < 2; ++round) {
        void* plugin = dlopen(arguments[1], RTLD_NOW);
        if (plugin == nullptr) return std::puts(dlerror()), 1;
        if (!reinterpret_cast<bool (*)()>(dlsym(plugin, "run_plugin"))())
            return std::puts("it failed"), 1;
        dlclose(plugin);
        if (dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD) != nullptr)
            return std::puts("it stays loaded"), 1;
    }
}
