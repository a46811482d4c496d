/* Exceptions, which replace a return address to reach their handlers, and then a real overwrite. */
static int cleaned;

struct Guard {
    ~Guard() { cleaned++; }
};

static void descend(int depth)
{
    Guard guard;
    if (!depth)
        throw depth;
    descend(depth - 1);
}

static void pass_on()
{
    try {
        descend(2);
    } catch (...) {
        throw;
    }
}

static void stray()
{
    static_cast<void **>(__builtin_frame_address(0))[1] = nullptr; /* @overwrite */
}

int main()
{
    try {
        pass_on();
    } catch (int) {
        stray();
    }
}
