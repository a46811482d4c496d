#include <gtest/gtest.h>

int count_on(int shelf);

TEST(Pantry, FirstShelf) { EXPECT_EQ(count_on(0), 3); }

TEST(Pantry, LastShelf) { EXPECT_EQ(count_on(1), 8); /* @test */ }
