// Constructors, virtual calls, templates, lambdas and exceptions, for stepping.
#define KEEP __attribute__((noinline))

volatile int total;

struct Guard {
    int weight;
    explicit Guard(int weight) : weight(weight)
    {
        total = total + weight;
    }
    ~Guard()
    {
        total = total - weight;
    }
};

struct Shape {
    virtual ~Shape() = default;
    virtual int area(int scale) const = 0;
};

struct Square : Shape {
    int side = 3;
    KEEP int area(int scale) const override
    {
        return side * side * scale;
    }
};

template <typename T> KEEP T larger(T a, T b)
{
    return a > b ? a : b; /* @larger */
}

KEEP int checked(int x)
{
    Guard guard(x);
    if (x > 1)
        throw x; /* @throw */
    return x;
}

int main(int argc, char **)
{
    Shape *volatile shape = new Square;
    total = shape->area(argc);
    total = total + larger(argc, 2) + larger<long>(5, argc);
    auto add = [&](int x) {
        total = total + x * argc;
    };
    for (int i = 1; i < 3; i++) {
        try {
            add(checked(i));
        } catch (int thrown) {
            total = total + 10; /* @caught */
        }
    }
    delete shape;
    return 0; /* @last */
}
