#include <vector>

volatile int one = 1, two = 2, three = 3, limit;
volatile long caught, stored;

struct Failure {
    int code;
};

[[gnu::noipa]] static void check(int value)
{
    if (value > limit)        /* @caught_control_if */
        throw Failure{value}; /* @caught_value_throw */
}

[[gnu::noipa]] static void scene_exception()
{
    limit = one; /* @caught_control_limit */
    try {
        check(three); /* @caught_value_call */
        caught = two; /* @caught_out_skipped */
    } catch (const Failure &failure) {
        caught = failure.code; /* @caught_value_handler */
    }
}

[[gnu::noipa]] static void scene_container()
{
    volatile int first = one;  /* @stored_out_first */
    volatile int second = two; /* @stored_value_second */
    std::vector<int> items;
    items.push_back(+first);
    items.push_back(+second); /* @stored_value_push */
    items.push_back(+three);
    stored = items[one]; /* @stored_value_use */
}

int main()
{
    scene_exception();
    scene_container();
}
