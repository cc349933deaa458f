#pragma once

// Only a macro names this header.
constexpr int factor = 1;
