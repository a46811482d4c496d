// Each method locks, but `empty` and `pop` together are not atomic. The stack is one of main's
// local variables.
#include "work.h"
#include <mutex>
#include <thread>
#include <vector>

class Jobs {
    std::mutex lock;
    std::vector<int> sizes{900, 20000, 7000, 31000, 12000, 26000};

public:
    std::mutex taking;

    bool empty()
    {
        std::lock_guard<std::mutex> guard(lock);
        return sizes.empty();
    }

    int pop()
    {
        std::lock_guard<std::mutex> guard(lock);
        assert(!sizes.empty()); /* @failure */
        int size = sizes.back();
        sizes.pop_back(); /* @take */
        return size;
    }
};

static int next_job(Jobs &jobs)
{
    WHEN_FIXED(std::lock_guard<std::mutex> guard(jobs.taking));
    return jobs.empty() ? 0 : jobs.pop();
}

int main()
{
    Jobs jobs;
    auto drain = [&] {
        while (int size = next_job(jobs))
            work(size);
    };
    std::thread first(drain), second(drain);
    first.join();
    second.join();
}
