/* Loads each library that it is given, calls it, and unloads it. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
    int sum = 0;
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW); /* @load */
        int (*run)(int) = dlsym(library, "run");   /* @loaded */
        sum += run(i);                             /* @call */
        dlclose(library);
    }
    return sum;
}
