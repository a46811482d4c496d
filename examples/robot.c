/* Obeys the one-letter commands on its standard input: Up, Down, Grab, Release and Weigh.
   It crashes if it weighs after a release. */
#include <stdio.h>

static int tray = 0, parcel = 250;

int main(void)
{
    int *load = &tray, height = 0, command;
    while ((command = getchar()) != EOF) {
        if (command == 'U')
            height++;
        else if (command == 'D')
            height--;
        else if (command == 'G')
            load = &parcel;
        else if (command == 'R')
            load = NULL;
        else if (command == 'W')
            printf("%d g at height %d\n", *load, height);
    }
    return 0;
}
