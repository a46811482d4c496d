/* Crashes in the way that its argument names. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

struct node {
    long key;
    struct node *next;
};

volatile int zero, noise;
volatile size_t length;
struct node *volatile head;
char filler[64];

__attribute__((noipa)) static long follow_null(void)
{
    head = malloc(sizeof *head);
    head->next = NULL;            /* @null_in_origin */
    head->key = noise;            /* @null_out_key */
    head = head->next;            /* @null_in_copy */
    return (long)head->next;      /* @null_in_crash */
}

__attribute__((noipa)) static int divide(void)
{
    noise = 4;           /* @divide_out_noise */
    length = zero * 2;   /* @divide_in_divisor */
    return 70 / length;  /* @divide_in_crash */
}

__attribute__((noipa)) static void smash(void)
{
    char small[8];
    memset(filler, 'A', sizeof filler); /* @smash_in_filler */
    length = 48;                        /* @smash_in_length */
    memcpy(small, filler, length);      /* @smash_in_overflow */
    noise = *(volatile char *)small;    /* @smash_out_after */
}

__attribute__((noipa)) static void insist(void)
{
    length = 3;          /* @assert_in_cause */
    noise = 1;           /* @assert_out_noise */
    assert(length == 4); /* @assert_in_crash */
}

__attribute__((noipa)) static void in_library(void)
{
    head = (void *)(long)zero;     /* @library_in_origin */
    noise = 2;                     /* @library_out_noise */
    length = strlen((char *)head); /* @library_in_crash */
}

int main(int argc, char **argv)
{
    switch (argc > 1 ? argv[1][0] : 0) {
    case 'n': return follow_null();
    case 'd': return divide();
    case 's': smash(); break;
    case 'a': insist(); break;
    case 'l': in_library(); break;
    }
    return 0;
}
