/* Two idle functions called in nested loops, as in the micro-benchmarks of Khoo's thesis. */
static void foo(int x, int y) { (void)x, (void)y; }
static void bar(int z) { (void)z; }

static void bars(int row, int count)
{
    for (int n = 0; n < count; n++)
        bar(row * count + n);
}

int main(void)
{
    for (int cell = 0; cell < 16 * 16; cell++) {
        bars(cell / 16, 16);
        foo(cell / 16, cell);
        bars(cell / 16, 8);
    }
    return 0;
}
