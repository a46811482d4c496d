/* Each `main` is a program, chosen with -DCASE=N. A marked line crashes for some command line, and
   is confirmed. No other line is reported. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if CASE == 1
int main(int argc, char **argv)
{
    puts(argv[0]);
    puts(argv[argc - 1]);
    puts(argv[1]); /* @1_untested */
    if (argc < 2)
        return 2;
    char *third = argv[3];
    puts(argv[2]); /* @1_too_few */
    if (argc < 4)
        return 2;
    return strlen(third);
}
#elif CASE == 2
int main(int argc, char *argv[])
{
    const char *out = "a.out";
    int level = 0;
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "-o"))
            out = argv[++i];
        else if (!strcmp(argv[i], "-l") && i + 1 < argc)
            level = atoi(argv[++i]);
        else if (!strcmp(argv[i], "-m")) {
            if (++i == argc)
                return 2;
            level = atoi(argv[i]);
        } else if (!strcmp(argv[i], "-n"))
            level = atoi(argv[++i]); /* @2_value */
    }
    return level + strlen(out); /* @2_kept */
}
#elif CASE == 3
int main(int argc, char **argv)
{
    for (int i = argc - 1; i > 0; i--)
        puts(argv[i]);
    for (size_t i = 0; i != (size_t)argc; i++)
        puts(argv[i]);
    for (char **p = argv; *p; p++)
        puts(*p);
    for (char **p = argv + 1; p < argv + argc; p++)
        puts(*p);
    while (argc > 1 && argv[1][0] == '-') {
        if (argv[1][1] == 'f') {
            argc--, argv++;
            if (argc <= 1)
                return 2;
            puts(argv[1]);
        }
        argc--, argv++;
    }
    while (--argc > 0)
        puts(*++argv);
    return 0;
}
#elif CASE == 4
static void usage(char **argv) { puts(argv[0]), exit(2); }
static int pair(char **words) { return strcmp(words[0], words[1]); }
static int add(int count, char **words) { return count > 1 ? atoi(words[1]) : 0; }
static int drop(int count, char **words) { return atoi(words[1]); } /* @4_command */
static int miscounted(int count, char **words)
{
    return count > 1 ? atoi(words[1]) : 0; /* @4_count */
}

int main(int argc, char **argv)
{
    if (argc < 2)
        usage(argv);
    if (!strcmp(argv[1], "add"))
        return add(argc - 1, argv + 1);
    if (!strcmp(argv[1], "drop"))
        return drop(argc - 1, argv + 1);
    return argc == 4 ? pair(argv + 2) : miscounted(argc, argv + 1);
}
#elif CASE == 5
int main(int argc, char **argv)
{
    static struct option options[] = {
        {"size", required_argument, NULL, 's'}, {"colour", optional_argument, 0, 'c'}, {0}};
    int letter, size = 0;
    char *name = "";
    while ((letter = getopt_long(argc, argv, "n:vq", options, NULL)) != -1)
        switch (letter) {
        case 'n': name = optarg; break;
        case 's': size = atoi(optarg); break;
        case 'v': size = atoi(optarg); break; /* @5_no_colon */
        case 'c': puts(optarg); break;        /* @5_optional */
        case 'q': break;
        default: return puts(argv[optind - 1]);
        }
    if (size == 0)
        puts(argv[optind]); /* @5_operand */
    argc -= optind, argv += optind;
    for (int i = 0; i < argc; i++)
        puts(argv[i]);
    return strlen(name);
}
#elif CASE == 6
extern char **environ;

int main(int argc, char **argv, char **envp)
{
    for (char **each = environ; *each; each++)
        puts(*each);
    for (int i = 0; envp[i]; i++)
        puts(envp[i]);
    if (argc > 1)
        puts(environ[0]); /* @6_environ */
    return puts(*envp);   /* @6_envp */
}
#elif CASE == 7
int main(int argc, char **argv)
{
    while (argc-- > 0) {
        if (**argv == '-') /* @7_out_of_step */
            argv++;
        argv++;
    }
}
#endif
