#define URGENT 2

struct message {
    char text[80];
    int priority;
};
