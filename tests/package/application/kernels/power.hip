#include "offset.h"

#include <math/raise.h>

#include <cstdint>
#define SETTINGS "settings.h"
#include SETTINGS
#ifdef NEVER_DEFINED
#include "absent.h"
#endif

template <class T>
__global__ void power(T* x, int n) {
  x[threadIdx.x] = factor * raise(x[threadIdx.x], n) + offset;
}
