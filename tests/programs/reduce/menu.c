/* The behaviour that Zhang, Tallam and Gupta describe for their figure 5: one key for each command,
   and an error when a file has too little left. */
#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

int main(void)
{
    struct timeval began;
    gettimeofday(&began, NULL);
    int file = -1;
    for (char key, block[4]; read(0, &key, 1) == 1;) {
        if (key == 'a')
            write(1, "about\n", 6);
        if (key == 'c')
            write(1, "credits\n", 8);
        if (key == 'o')
            file = open("data", O_RDONLY);
        if (key == 'r' && read(file, block, sizeof block) < (int)sizeof block) {
            close(file);
            write(2, "too short\n", 10);
            return 1;
        }
    }
}
