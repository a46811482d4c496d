/* A shared mapping and its file are one thing, so a write to either shows in the other. */
#include "report.h"

int main(void)
{
    char text[16] = "";
    int file = open("data", O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(file, PAGE) == 0);
    char *view = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    strcpy(view, "stored");
    CHECK(pread(file, text, 6, 0) == 6);
    say("%s", text);
    CHECK(pwrite(file, "written", 8, 0) == 8);
    say("%s", view);
    munmap(view, PAGE);
    say("%s", (char *)mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file, 0));
}
