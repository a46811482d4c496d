/* gcc's <stdatomic.h> applies builtins to _Atomic objects, which clang allows only for its own. */
#include_next <stdatomic.h>

#undef atomic_load_explicit
#define atomic_load_explicit __c11_atomic_load
#undef atomic_store_explicit
#define atomic_store_explicit __c11_atomic_store
#undef atomic_exchange_explicit
#define atomic_exchange_explicit __c11_atomic_exchange
#undef atomic_compare_exchange_strong_explicit
#define atomic_compare_exchange_strong_explicit __c11_atomic_compare_exchange_strong
#undef atomic_compare_exchange_weak_explicit
#define atomic_compare_exchange_weak_explicit __c11_atomic_compare_exchange_weak
#undef atomic_fetch_add_explicit
#define atomic_fetch_add_explicit __c11_atomic_fetch_add
#undef atomic_fetch_add
#define atomic_fetch_add(object, operand) __c11_atomic_fetch_add(object, operand, __ATOMIC_SEQ_CST)
#undef atomic_fetch_sub_explicit
#define atomic_fetch_sub_explicit __c11_atomic_fetch_sub
#undef atomic_fetch_sub
#define atomic_fetch_sub(object, operand) __c11_atomic_fetch_sub(object, operand, __ATOMIC_SEQ_CST)
#undef atomic_fetch_or_explicit
#define atomic_fetch_or_explicit __c11_atomic_fetch_or
#undef atomic_fetch_or
#define atomic_fetch_or(object, operand) __c11_atomic_fetch_or(object, operand, __ATOMIC_SEQ_CST)
#undef atomic_fetch_xor_explicit
#define atomic_fetch_xor_explicit __c11_atomic_fetch_xor
#undef atomic_fetch_xor
#define atomic_fetch_xor(object, operand) __c11_atomic_fetch_xor(object, operand, __ATOMIC_SEQ_CST)
#undef atomic_fetch_and_explicit
#define atomic_fetch_and_explicit __c11_atomic_fetch_and
#undef atomic_fetch_and
#define atomic_fetch_and(object, operand) __c11_atomic_fetch_and(object, operand, __ATOMIC_SEQ_CST)

/* clang cannot initialize an _Atomic structure with braces. */
#define atomic_flag volatile struct backslice_atomic_flag
#ifndef BACKSLICE_ATOMIC_FLAG
#define BACKSLICE_ATOMIC_FLAG
struct backslice_atomic_flag { _Bool is_set; };
#endif
