# ./dev bench classes runs this from the project's root.
out = build/classes
here = benchmarks/classes
CXXFLAGS = -std=c++20 -O2 -g1 -DNDEBUG -pthread -Iinclude

# Unpacked and not installed, since Debian's packages conflict with other builds of Node.js.
node = $(out)/node/usr
node_flags = -fno-rtti -isystem $(node)/include/nodejs/deps/v8/include
node_lib = $(abspath $(node))/lib/$(shell $(CXX) -print-multiarch)

all: $(addprefix $(out)/,managed cppgc shared_ptr by_hand)

$(out)/node:
	mkdir -p $(out)
	cd $(out) && apt-get download -qq libnode-dev libnode108
	for package in $(out)/libnode*.deb; do dpkg -x $$package $@; done

$(out)/cppgc: | $(out)/node
$(out)/cppgc: CXXFLAGS += $(node_flags)
$(out)/cppgc: LDLIBS = -L$(node_lib) -Wl,-rpath,$(node_lib) -lnode
$(out)/managed $(out)/by_hand: $(shell find include -name '*.hpp')
$(out)/%: $(here)/%.cpp $(wildcard $(here)/*.hpp)
	mkdir -p $(out)
	$(CXX) $(CXXFLAGS) $< $(LDLIBS) -o $@

tidy: $(out)/node
	printf '%s\n' $(here)/*.cpp | xargs -P 2 -I {} clang-tidy-22 --quiet {} -- $(CXXFLAGS) $(node_flags)

.PHONY: all tidy
