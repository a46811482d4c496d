/* Loads each of its arguments in turn, and so at the same addresses. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        ((int (*)(long, long))dlsym(library, "work"))(i, i);
        dlclose(library);
    }
    return 0;
}
