/* Eight threads take small jobs under a lock. Each job builds, walks and frees a tree. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 8, DEPTH = 5, WEIGHTS = 4096 };

typedef struct Node {
    struct Node *left, *right;
    long weight;
} Node;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long jobs, weights[WEIGHTS];
static atomic_long total;

static Node *grow(int depth, unsigned long seed)
{
    if (!depth)
        return NULL;
    Node *node = malloc(sizeof *node);
    *node = (Node){grow(depth - 1, 2 * seed), grow(depth - 1, 2 * seed + 1), weights[seed % WEIGHTS]};
    return node;
}

static long fell(Node *node)
{
    long weight = node ? node->weight + fell(node->left) + fell(node->right) : 0;
    free(node);
    return weight;
}

static void *work(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&lock);
        long job = jobs--;
        pthread_mutex_unlock(&lock);
        if (job <= 0)
            return unused;
        total += fell(grow(DEPTH, job));
    }
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    jobs = argc > 1 ? atol(argv[1]) : 0;
    for (int i = 0; i < WEIGHTS; i++)
        weights[i] = i;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", total);
    return 0;
}
