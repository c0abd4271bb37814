# ./dev lua runs this from the project's root.
out = build/lua
here = examples/lua

# Where Debian keeps modules.
multiarch := $(shell $(CC) -print-multiarch)
lua_path = $(foreach d,/usr/local/share/lua/5.4 /usr/share/lua/5.4 .,$d/?.lua;$d/?/init.lua;)
c_path = /usr/local/lib/lua/5.4/?.so;/usr/lib/$(multiarch)/lua/5.4/?.so;./?.so
defines = -DLUA_COMPAT_5_3 -DLUA_USE_LINUX '-DLUA_CPATH_DEFAULT="$(c_path)"' \
    '-DLUA_PATH_DEFAULT="$(subst ; ,;,$(patsubst %/init.lua;$$,%/init.lua,$(lua_path)$$))"'
CFLAGS = -std=gnu11 -O2 -g1 -Wall -Wextra $(defines)
CXXFLAGS = -std=c++20 -O2 -g1 -Wall -Wextra -Werror $(defines)
includes = -Iinclude -I$(here) -isystem $(out)/edited
# Loading libstdc++ would take longer than all the rest of starting.
LDFLAGS = -Wl,-E -Wl,--exclude-libs,ALL -static-libstdc++ -static-libgcc -pthread

headers = $(shell find include $(here)/port -name '*.h' -o -name '*.hpp')
port = $(wildcard $(here)/port/*.c)
port_objects = $(port:$(here)/port/%.c=$(out)/port-%.o) $(out)/edited-all.o

all: $(out)/lua $(out)/lua-stock
tested: all $(out)/lua-checked $(out)/api-test $(out)/api-test-stock

$(out)/prepared: $(here)/prepare.py $(here)/edits.txt $(here)/Makefile
	python3 $< $(out) $(if $(LUA_TARBALL),--tarball "$$LUA_TARBALL")
	touch $@

# One object for all of Lua but its two programs.
$(out)/stock-all.o: $(out)/prepared
$(out)/edited-all.o: $(out)/prepared $(filter %.h,$(headers))
$(out)/%-all.o:
	cd $(out)/$* && $(CC) $(CFLAGS) -I"$(CURDIR)/include" -I"$(CURDIR)/$(here)" -I. -c *.c
	$(LD) -r -o $@ $$(ls $(out)/$*/*.o | grep -v '/luac\?\.o')

$(out)/port-%.o: $(here)/port/%.c $(out)/prepared $(filter %.h,$(headers))
	$(CC) $(CFLAGS) -Werror $(includes) -c $< -o $@

$(out)/heap-checked.o: CXXFLAGS += -DCHECKED -O1
$(out)/heap.o $(out)/heap-checked.o: $(here)/port/heap.cpp $(out)/prepared $(headers)
	$(CXX) $(CXXFLAGS) $(includes) -c $< -o $@

$(out)/lua: $(out)/heap.o $(port_objects)
$(out)/lua-checked: $(out)/heap-checked.o $(port_objects)
$(out)/lua $(out)/lua-checked:
	$(CXX) $(out)/edited/lua.o $^ $(LDFLAGS) -o $@
$(out)/lua-stock: $(out)/stock-all.o
	$(CC) $(out)/stock/lua.o $^ -Wl,-E -lm -o $@

$(out)/api-test.o: $(here)/tests/api.c $(out)/prepared
	$(CC) $(CFLAGS) -Werror -isystem $(out)/stock -c $< -o $@
$(out)/api-test: $(out)/api-test.o $(out)/heap-checked.o $(port_objects)
	$(CXX) $^ $(LDFLAGS) -o $@
$(out)/api-test-stock: $(out)/api-test.o $(out)/stock-all.o
	$(CC) $^ -pthread -lm -o $@

tidy: $(out)/prepared
	clang-tidy-22 --quiet $(port) $(here)/tests/api.c -- $(CFLAGS) $(includes)
	clang-tidy-22 --quiet $(here)/port/heap.cpp -- $(CXXFLAGS) -Wno-error $(includes)

.PHONY: all tested tidy
.DELETE_ON_ERROR:
