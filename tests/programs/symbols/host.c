#include <dlfcn.h>

int main(int argc, char **argv)
{
    int total = 0;
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW); /* @open */
        int (*entry)(int) = (int (*)(int))dlsym(library, "plugin_entry");
        total += entry(i);
        dlclose(library);
    }
    return total == 0; /* @closed */
}
