/* What /proc says about the program. */
#include "probe.h"
#include <dirent.h>
#include <sys/stat.h>

static char text[1 << 16];

static size_t load(const char *path)
{
    int file = open(path, O_RDONLY);
    size_t size = 0;
    for (ssize_t got; (got = read(file, text + size, 100)) > 0;)
        size += got;
    close(file);
    text[size] = 0;
    return size;
}

static void list(const char *path)
{
    DIR *folder = opendir(path);
    for (struct dirent *entry; (entry = readdir(folder));)
        say("%s has %s", path, entry->d_name);
    closedir(folder);
}

int main(int argc, char **argv)
{
    list("/proc/self/fd");
    list("/proc/thread-self/fdinfo");
    load("/proc/self/comm");
    say("name %s", text);
    size_t size = load("/proc/self/environ"), expected = 0;
    for (char **each = environ; *each; each++)
        expected += strlen(*each) + 1;
    say("environment %d", size == expected);
    load("/proc/self/cmdline");
    say("command %d", strcmp(text, argv[0]));

    struct stat named, linked;
    CHECK(stat(argv[0], &named) == 0 && stat("/proc/self/exe", &linked) == 0);
    say("executable %d", named.st_ino == linked.st_ino);

    free(malloc(1));
    load("/proc/self/maps");
    say("maps: stack %d, heap %d, tool %d", !!strstr(text, "[stack]"), !!strstr(text, "[heap]"),
        !!strstr(text, "amd64-linux"));

    struct rlimit files = {50, 60};
    CHECK(setrlimit(RLIMIT_NOFILE, &files) == 0 && getrlimit(RLIMIT_NOFILE, &files) == 0);
    say("open files %lu of %lu", files.rlim_cur, files.rlim_max);
}
