// A race, and a correct twin, for the ways that C++ can synchronise. See turns.h.
#include "turns.h"

#include <atomic>
#include <condition_variable>
#include <future>
#include <iostream>
#include <latch>
#include <map>
#include <memory>
#include <mutex>
#include <semaphore>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

std::mutex lock;
std::vector<long> numbers{1, 2, 3};
FIRST(guard)
{
    std::lock_guard held(lock);
    numbers[1] = 7; /* @guard_earlier */
    return pass(1), nullptr;
}
SECOND(guard)
{
    turn(1);
    std::unique_lock held(lock, std::defer_lock);
    if (!bad)
        held.lock();
    return sink = numbers[1], nullptr; /* @guard */
}

std::shared_mutex shared_lock;
std::map<int, long> table{{1, 1}};
FIRST(readers)
{
    std::shared_lock held(shared_lock);
    sink = table.at(1); /* @readers_earlier */
    return pass(1), nullptr;
}
SECOND(readers)
{
    turn(1);
    bad ? shared_lock.lock_shared() : shared_lock.lock();
    table.at(1) = 2; /* @readers */
    return bad ? shared_lock.unlock_shared() : shared_lock.unlock(), nullptr;
}

std::atomic<long *> pointer;
FIRST(release)
{
    long *made = new long(1);
    pointer.store(made, std::memory_order_release);
    if (bad)
        *made = 2; /* @release_earlier */
    return pass(1), nullptr;
}
SECOND(release)
{
    long *seen;
    while (!(seen = pointer.load(std::memory_order_acquire)))
        std::this_thread::yield();
    turn(1);
    return sink = *seen, nullptr; /* @release */
}

FIRST(thread)
{
    volatile long result = 0;
    std::thread worker([&] { result = 1, pass(1); }); /* @thread_earlier */
    turn(1);
    if (bad)
        sink = result; /* @thread */
    worker.join();
    return sink = result, nullptr;
}
SECOND(thread) { return nullptr; }

// The rest have no racing twin.

std::condition_variable changed;
std::vector<std::string> queue;
FIRST(queue)
{
    for (int i = 0; i < 20; i++) {
        std::lock_guard held(lock);
        queue.push_back(std::string(40, 'x') + std::to_string(i));
        changed.notify_one();
    }
    return nullptr;
}
SECOND(queue)
{
    for (int i = 0; i < 20; i++) {
        std::unique_lock held(lock);
        while (!changed.wait_for(held, std::chrono::seconds(1), [] { return !queue.empty(); }))
            continue;
        std::string text = std::move(queue.back());
        queue.pop_back();
        held.unlock();
        sink = text.find('1');
    }
    return nullptr;
}

FIRST(futures)
{
    auto text = std::make_shared<std::string>(100, 'x');
    std::vector<std::future<std::string>> results;
    for (int i = 0; i < 3; i++)
        results.push_back(std::async(std::launch::async, [text, i] {
            return i ? *text + "y" : throw std::runtime_error(*text);
        }));
    text.reset();
    std::promise<std::vector<int>> promise;
    std::jthread worker([&] { promise.set_value({1, 2, 3}); });
    sink = promise.get_future().get()[2];
    for (auto &result : results)
        try {
            sink = result.get().size();
        } catch (const std::exception &error) {
            sink = strlen(error.what());
        }
    return nullptr;
}
SECOND(futures) { return nullptr; }

std::once_flag first_time;
std::string greeting;
static void *use_lazy_things()
{
    static const std::vector<int> lazy(100, (usleep(2000), 1));
    try {
        std::call_once(first_time, [] {
            greeting += "hello, for the first time or the second";
            usleep(2000);
            if (greeting.size() < 50)
                throw 1;
        });
        sink = greeting.size();
    } catch (int) {
    }
    std::cout << lazy[50] << " and so on" << std::endl;
    return nullptr;
}
FIRST(lazy) { return use_lazy_things(); }
SECOND(lazy) { return use_lazy_things(); }

std::latch arrived(1);
std::binary_semaphore answered(0);
std::atomic<int> stage;
volatile long note;
FIRST(waits)
{
    note = 1, arrived.count_down();
    answered.acquire(), note = 3;
    stage.store(1, std::memory_order_release);
    return stage.notify_one(), nullptr;
}
SECOND(waits)
{
    arrived.wait(), note = 2;
    answered.release();
    stage.wait(0);
    return note = 4, nullptr;
}

int main(int argc, char **argv)
{
    RUN(guard), RUN(readers), RUN(release), RUN(thread);
    RUN(queue), RUN(futures), RUN(lazy), RUN(waits);
}
