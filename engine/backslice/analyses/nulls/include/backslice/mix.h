/* Marks for `backslice analyze`. They expand to nothing, and the analysis reads them in the source.
 *
 *     void clear(struct node **list) MIX(symbolic) { ... }
 *     MIX(typed) { ... }
 */
#ifndef BACKSLICE_MIX_H
#define BACKSLICE_MIX_H

#define MIX(typed_or_symbolic)

/* Only clang knows these qualifiers. */
#if !defined(__clang__) && !defined(_Nonnull)
#define _Nonnull
#define _Nullable
#endif

#endif
