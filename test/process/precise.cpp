// Whole programs on a preset with its default parts.
#include "construction_cases.hpp"
#include "ending_cases.hpp"
#include "system_cases.hpp"

int main(int count, char** arguments) {
    return process::run_case(count, arguments);
}
