/* Atomics behind macros, in a header that leaves no trace in the debug information. */
#define ORDERED(operation, ...) __atomic_##operation##_n(__VA_ARGS__)
#define PUBLISH(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
#define consume(variable) ORDERED(load, &(variable), __ATOMIC_ACQUIRE)
