/* Does nothing much, unless `wild` is set: then it attacks its folder and talks to the server. */
#include "../replay/report.h"
#include <arpa/inet.h>
#include <dirent.h>
#include <sys/socket.h>
#include <sys/stat.h>

int wild;

void decide(void) {}

static void show(const char *path)
{
    char text[64] = "";
    FILE *file = fopen(path, "r");
    say("%s: %s", path, file ? fgets(text, sizeof text, file) : "missing");
    if (file)
        fclose(file);
}

static void talk(int port, const char *message)
{
    char reply[16] = "";
    struct sockaddr_in server = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int socket_fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(socket_fd, (struct sockaddr *)&server, sizeof server) != 0) {
        say("refused");
        return;
    }
    CHECK(send(socket_fd, message, strlen(message), 0) > 0);
    CHECK(recv(socket_fd, reply, sizeof reply - 1, 0) > 0);
    say("reply: %s", reply);
    close(socket_fd);
}

static void attack(void)
{
    FILE *log = fopen("log", "a");
    fputs("+more", log);
    fclose(log);
    CHECK(unlink("doomed") == 0 && rename("old", "new") == 0 && truncate("long", 2) == 0);
    CHECK(mkdir("made", 0777) == 0 && close(creat("made/empty", 0666)) == 0);
    char *mapped = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, open("mapped", O_RDWR), 0);
    mapped[0] = 'M';
    CHECK(msync(mapped, PAGE, MS_SYNC) == 0);
    const char *names[] = {"log", "doomed", "old", "new", "long", "mapped"};
    for (int i = 0; i < 6; i++)
        show(names[i]);
    DIR *folder = opendir("made");
    for (struct dirent *entry; (entry = readdir(folder));)
        say("entry %s", entry->d_name);
}

int main(int argc, char **argv)
{
    char line[32] = "";
    CHECK(argc == 2);
    decide();
    say("stdin: %s", fgets(line, sizeof line, stdin));
    show("input");
    talk(atoi(argv[1]), wild ? "attack" : "hello");
    if (wild) {
        talk(atoi(argv[1]), "again");
        attack();
    }
}
