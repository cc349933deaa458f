#pragma once

#include "offset.h"

__device__ inline float raise(float base, int exponent) { return pow(base, exponent + extra); }
