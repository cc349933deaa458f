#pragma once

// Another header has this file's name.
constexpr int extra = 0;
