#include "report.h"
#include <dirent.h>
#include <sys/stat.h>
#include <sys/uio.h>

static char large[3 << 20];

int main(void)
{
    char first[6] = "", second[6] = "", target[16] = "";
    CHECK(mkdir("folder", 0700) == 0);
    int file = open("folder/data", O_RDWR | O_CREAT, 0600);
    CHECK(write(file, "helloworld", 10) == 10);
    CHECK(pwrite(file, "end", 3, sizeof large - 3) == 3);
    lseek(file, 0, SEEK_SET);
    CHECK(readv(file, (struct iovec[]){{first, 5}, {second, 5}}, 2) == 10);
    CHECK(pread(file, large, sizeof large, 0) == sizeof large);
    say("%s %s %.3s", second, first, large + sizeof large - 3);

    struct stat status;
    CHECK(symlink("data", "folder/link") == 0 && stat("folder/link", &status) == 0);
    CHECK(readlink("folder/link", target, sizeof target) == 4);
    say("%s %ld", target, status.st_size);

    struct dirent **entries;
    int count = scandir("folder", &entries, NULL, alphasort);
    for (int i = 0; i < count; i++)
        say("%s", entries[i]->d_name);
    CHECK(open("missing", O_RDONLY) == -1);
    say("%s", strerror(errno));
}
