/* Valgrind's client in a replay. The tool replaces it with the recorded program as soon as it has
   made one system call, without which the core cannot fork. */

void _start(void);

void _start(void)
{
    enum { GETPID = 39 };
    long result;
    __asm__ volatile("syscall" : "=a"(result) : "a"(GETPID) : "rcx", "r11", "memory");
    for (;;) {
    }
}
