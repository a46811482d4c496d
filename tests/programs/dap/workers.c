/* A thread that comes and goes, and a library that is loaded late. */
#include <dlfcn.h>
#include <pthread.h>

static void *work(void *result)
{
    *(int *)result = 7; /* @work */
    return 0;           /* @worked */
}

int main(int argc, char **argv)
{
    int result = 0;
    pthread_t worker;
    pthread_create(&worker, 0, work, &result); /* @create */
    pthread_join(worker, 0);
    void *library = dlopen(argv[argc - 1], RTLD_NOW); /* @joined */
    int (*twice)(int) = (int (*)(int))dlsym(library, "twice");
    return twice(result);
}
