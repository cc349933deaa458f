#include "embedded.h"

#include <wavejit/wavejit_c.h>

#include <stdio.h>
#include <stdlib.h>

static void check(WavejitStatus status) {
  if (status != WavejitOk) {
    fprintf(stderr, "%s\n", wavejitErrorMessage());
    exit(1);
  }
}

int main(void) {
  float values[] = {0, 0, 15, 0, 0};
  WavejitDevice* device;
  WavejitProgram* program;
  WavejitKernel* smooth;
  WavejitBuffer *in, *out;
  check(wavejitDeviceNamed(NULL, &device));
  check(wavejitProgramLoad(device, embedded("kernels/smooth.hip"), NULL, &program));
  check(wavejitProgramKernel(program, "smooth", &smooth));
  check(wavejitBufferAllocate(device, WavejitTypeFloat32, 5, &in));
  check(wavejitBufferAllocate(device, WavejitTypeFloat32, 5, &out));
  check(wavejitBufferWrite(in, values, sizeof values, NULL));

  const WavejitLaunch launch = {.structSize = sizeof launch, .grid = {.x = 1}, .block = {.x = 64}};
  const WavejitArgument arguments[] = {wavejitBuffer(in), wavejitBuffer(out), wavejitInt32(5),
                                       wavejitConstant(wavejitInt32(1))};
  check(wavejitKernelLaunch(smooth, &launch, arguments, 4));
  check(wavejitBufferRead(out, values, sizeof values, NULL));
  printf("the peak is %g\n", values[2]);

  wavejitRelease(out);
  wavejitRelease(in);
  wavejitRelease(smooth);
  wavejitRelease(program);
  wavejitRelease(device);
  return 0;
}
