static __thread int calls;

int answer(void)
{
    return ANSWER + calls++;
}
