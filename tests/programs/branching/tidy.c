/* Runs each of its arguments as a step. One that starts with + is made only if `edited` is set,
 * and one that starts with - only if it is not. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

int edited;

void decide(void) {}

static void show(const char *path, long offset)
{
    char text[32] = "";
    int fd = open(path, O_RDONLY);
    pread(fd, text, sizeof text - 1, offset);
    printf("%s: %s\n", path, fd < 0 ? "missing" : text);
    close(fd);
}

static void put(const char *path, int flags, const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | flags, 0644);
    if (fd < 0 || write(fd, text, strlen(text)) < 0)
        printf("%s: cannot write\n", path);
    close(fd);
}

static void list(const char *path)
{
    struct dirent **entries;
    for (int i = 0, count = scandir(path, &entries, NULL, alphasort); i < count; i++)
        printf("%s%c", entries[i]->d_name, i + 1 < count ? ' ' : '\n');
}

/* Another process can take the lock only if the recorder has made this one lose it. */
static void lock_and_overwrite(const char *path)
{
    struct flock lock = {F_WRLCK};
    int fd = open(path, O_WRONLY), status;
    fcntl(fd, F_SETLK, &lock);
    write(fd, "x", 1);
    if (!fork())
        _exit(fcntl(fd, F_SETLK, &lock) == 0);
    wait(&status);
    puts(status ? "lost" : "held");
}

static void map(const char *path, long offset)
{
    char *pages = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0);
    printf("%s: %d\n", path, pages[offset]);
    fflush(stdout);
}

static void step(const char *verb, const char *path, const char *more)
{
    if (!strcmp(verb, "decide")) decide();
    if (!strcmp(verb, "show")) show(path, more ? atol(more) : 0);
    if (!strcmp(verb, "map")) map(path, atol(more));
    if (!strcmp(verb, "list")) list(path);
    if (!strcmp(verb, "replace")) put(path, O_TRUNC, more);
    if (!strcmp(verb, "overwrite")) put(path, 0, more);
    if (!strcmp(verb, "append")) put(path, O_APPEND, more);
    if (!strcmp(verb, "truncate")) truncate(path, 1);
    if (!strcmp(verb, "rename")) rename(path, more);
    if (!strcmp(verb, "remove")) remove(path);
    if (!strcmp(verb, "mkdir")) mkdir(path, 0755);
    if (!strcmp(verb, "lock")) lock_and_overwrite(path);
    if (!strcmp(verb, "child") && !fork())
        put(path, O_TRUNC, more), _exit(0);
    if (!strcmp(verb, "child")) wait(NULL);
}

int main(int count, char **words)
{
    edited = getenv("EDITED") != NULL;
    for (int i = 1; i < count; i++) {
        char *verb = strtok(words[i], " "), *path = strtok(NULL, " "), *more = strtok(NULL, " ");
        if (*verb != (edited ? '-' : '+'))
            step(verb + strspn(verb, "+-"), path, more);
    }
}
