/* Long enough to be interrupted in any direction, if a slow condition is tested on the way. */
volatile double level;

int main(void)
{
    for (int i = 0; i < 2000000; i++)
        level += 1; /* @raise */
    return 0;       /* @end */
}
