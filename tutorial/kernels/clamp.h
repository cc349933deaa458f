#pragma once

__device__ inline int clampIndex(int index, int count) { return min(max(index, 0), count - 1); }
