int run(int turn)
{
    return turn * 10; /* @run */
}
