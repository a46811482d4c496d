// The same tests for GoogleTest, Catch2 and doctest, which a macro chooses.
#if defined(WITH_GTEST)
#include <gtest/gtest.h>
#define CASE(name) TEST(Shop, name)
#define EQUAL(left, right) EXPECT_EQ(left, right)
#define HOLDS(condition) EXPECT_TRUE(condition)
#else
#if defined(WITH_CATCH2)
#include <catch2/catch.hpp>
#else
#include <doctest/doctest.h>
#endif
#define CASE(name) TEST_CASE("Shop." #name)
#define EQUAL(left, right) CHECK(left == right)
#define HOLDS(condition) CHECK((condition))
#endif

#include <stdexcept>

static volatile int price;

__attribute__((noinline)) static int total() { return price; }

__attribute__((noinline)) static int stock(int shelf)
{
    if (shelf > 2)
        throw std::out_of_range("no such shelf"); /* @throw */
    return shelf;
}

CASE(Passes) { EQUAL(stock(1), 1); }

CASE(Total)
{
    price = 30; /* @price */
    EQUAL(total(), 31); /* @equal */
}

CASE(Cheap)
{
    price = 50; /* @dear */
    HOLDS(total() < 40); /* @holds */
}

CASE(Throws)
{
    volatile int shelf = 3; /* @shelf */
    EQUAL(stock(shelf), 3);
}

#ifdef WITH_GTEST
static char label[8] = "tea";

CASE(Label)
{
    label[0] = 't'; /* @letter */
    label[2] = 'a';
    EXPECT_STREQ(label, "Tea");
}

CASE(Near)
{
    volatile double share = 0.5; /* @share */
    EXPECT_NEAR(share, 0.75, 0.01);
}
#endif
