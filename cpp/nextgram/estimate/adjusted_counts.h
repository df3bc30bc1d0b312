#pragma once

#include "nextgram/count/count_table.h"

namespace nextgram {

// How many distinct words come before each n-gram of order n, given the suffix links of order
// n + 1. An occurrence with no known word before it counts as one more: so the n-grams that start
// with <s> keep their raw counts, and what a cut-off removed is taken to have been seen once.
Column adjusted_counts(const CountTable& table, unsigned n, const Column& longer_links, Job& job);

}  // namespace nextgram
