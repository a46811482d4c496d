static const int stock[] = {3, 8};

const int *find_shelf(int shelf)
{
    if (shelf >= 1) {   /* @guard */
        return nullptr; /* @origin */
    }
    return &stock[shelf];
}

int count_on(int shelf)
{
    const int *found = find_shelf(shelf); /* @before */
    return *found;                        /* @crash */
}
