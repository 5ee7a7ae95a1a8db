// Opens the loader, asks for platforms and closes it, twice. Between the two it may point the loader at other drivers.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
    for (int round = 0; round < 2; ++round) {
        void* const loader = dlopen("libOpenCL.so.1", RTLD_NOW);
        if (loader == NULL) {
            return 1;
        }
        int (*get_platforms)(unsigned, void**, unsigned*) = NULL;
        *(void**)&get_platforms = dlsym(loader, "clGetPlatformIDs");
        unsigned count = 0;
        const int status = get_platforms(0, NULL, &count);
        printf("%d %u\n", status, count);
        dlclose(loader);
        if (argc > 1) {
            setenv("OCL_ICD_VENDORS", argv[1], 1);
        }
    }
    return 0;
}
