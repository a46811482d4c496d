/* Adds up the positive and the negative numbers before a zero: figure 4.3 of Wang's thesis. */
#include <stdio.h>

int numbers[100];

int main(void)
{
    int count = 0, gains = 0, losses = 0, number;
    while (!feof(stdin)) {
        if (count >= 100)
            break;
        if (fscanf(stdin, "%d", &number) == 0)
            return 1;
        numbers[count] = number;
        count++; /* @stored */
    }
    int i = 0;
    while (i < count) {
        number = numbers[i];
        if (number == 0) /* @loaded */
            break;
        if (number > 0)
            gains += number;
        else
            losses += number;
        i++;
    }
    printf("%d %d\n", gains, losses); /* @print */
    return 0;
}
