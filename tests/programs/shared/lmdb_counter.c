/* Two processes add records to one LMDB database, and each reads what the other has added. */
#include <lmdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(call) ((call) ? abort() : (void)0)

enum { RECORDS = 300 };

static MDB_env *open_database(void)
{
    MDB_env *env;
    MUST(mdb_env_create(&env));
    MUST(mdb_env_set_mapsize(env, 1UL << 30));
    MUST(mdb_env_open(env, ".", MDB_NOSYNC, 0600));
    return env;
}

static long sum_of_all(MDB_env *env)
{
    MDB_txn *reading;
    MDB_dbi table;
    MDB_cursor *cursor;
    MDB_val key, value;
    long sum = 0;
    MUST(mdb_txn_begin(env, NULL, MDB_RDONLY, &reading));
    MUST(mdb_dbi_open(reading, NULL, 0, &table));
    MUST(mdb_cursor_open(reading, table, &cursor));
    while (mdb_cursor_get(cursor, &key, &value, MDB_NEXT) == 0)
        sum += *(long *)value.mv_data;
    mdb_cursor_close(cursor);
    mdb_txn_abort(reading);
    return sum;
}

int main(void)
{
    int is_child = fork() == 0;
    MDB_env *env = open_database();
    for (long number = is_child; number < 2 * RECORDS; number += 2) {
        MDB_txn *writing;
        MDB_dbi table;
        MDB_val both = {sizeof number, &number};
        MUST(mdb_txn_begin(env, NULL, 0, &writing));
        MUST(mdb_dbi_open(writing, NULL, 0, &table));
        MUST(mdb_put(writing, table, &both, &both, 0));
        MUST(mdb_txn_commit(writing));
        fprintf(stderr, "%ld\n", sum_of_all(env));
    }
    if (!is_child && wait(NULL) > 0)
        printf("%ld\n", sum_of_all(env));
}
