/* Tells what it was given, and writes awkward bytes. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char text[256];
    setvbuf(stdout, NULL, _IONBF, 0);
    for (int i = 1; i < argc; i++)
        printf("arg [%s]\n", argv[i]);
    printf("cwd %s\n", getcwd(text, sizeof text));
    printf("set %s, unset %d\n", getenv("GREETING"), !getenv("HOME"));
    while (fgets(text, sizeof text, stdin))
        printf("read %s", text);
    fputs("caf\303", stdout);
    fputs("\251\r", stdout); /* @split */
    fputs("\n\033[2J\377\n", stdout);
    fputs("Content-Length: 2\r\n\r\n{}", stderr);
    return system("echo from a child") + 3;
}
