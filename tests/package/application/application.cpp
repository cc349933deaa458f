#include "power.h"

int main() { return printPowers(3) ? 0 : 1; }
