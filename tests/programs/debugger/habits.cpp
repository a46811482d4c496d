// Something for each of gdb's habits: a loop, recursion, a thread, maps and a coroutine.
#include <coroutine>
#include <map>
#include <pthread.h>
#include <string>
#include <unistd.h>
#include <unordered_map>

struct Shelf {
    char row;
    long weight;
    std::map<std::string, int> stock;
};

int total;

static int depth(int n)
{
    if (n == 0)
        return 0;
    int below = depth(n - 1); /* @recurse */
    return below + 1; /* @unwind */
}

static int sum()
{
    int found = 0; /* @sum */
    for (int i = 0; i < 5; i++) {
        found += i; /* @add */
    }
    total = found;
    return depth(3) + found;
}

struct Task {
    struct promise_type {
        Task get_return_object() { return {}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
};

static Task restock(int amount)
{
    total += amount; /* @coroutine */
    co_return;
}

static void *idle(void *)
{
    return (void *)(long)pause();
}

int main()
{
    sum();
    pthread_t thread;
    pthread_create(&thread, nullptr, idle, nullptr);
    Shelf shelf{'a', 7, {{"rice", 1}, {"tea", 2}}}, *pointer = &shelf;
    std::unordered_map<int, std::map<std::string, int>> shops{{4, shelf.stock}};
    std::string key = "tea";
    restock(pointer->row); /* @maps */
}
