// What `./dev bench --compose` can name, besides the toolkit's own policies. Add yours here.
#pragma once

#include "block_traversal.hpp"
#include "byte_mark_table.hpp"
#include "every_n_bytes.hpp"
#include "fifo_queue_set.hpp"
#include "never_collect.hpp"
#include "semispace.hpp"
