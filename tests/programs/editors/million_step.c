long step(long total, int i)
{
    return total + i;
}
