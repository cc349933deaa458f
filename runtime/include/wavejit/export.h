#pragma once

#define WAVEJIT_API __attribute__((visibility("default")))
