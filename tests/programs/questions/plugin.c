#ifdef DOUBLING
int work(long unused, int n)
{
    return 2 * n; /* @doubling */
}
#else
int work(int n)
{
    return n + 100; /* @adding */
}
#endif
