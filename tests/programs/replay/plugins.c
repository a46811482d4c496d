/* Loads each library in turn. The second is likely to land where the first was. */
#include "report.h"
#include <dlfcn.h>

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        void *library = dlopen(paths[i], RTLD_NOW);
        CHECK(library);
        int (*answer)(void) = dlsym(library, "answer");
        say("%d", answer());
        say("%d", answer());
        dlclose(library);
    }
}
