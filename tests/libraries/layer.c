/* A layer that crashes as the loader takes it in. */

#include <stdlib.h>

__attribute__((constructor)) static void crash_at_load(void) { abort(); }
