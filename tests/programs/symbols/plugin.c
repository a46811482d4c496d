__thread int plugin_local = NUMBER;
int plugin_global = NUMBER;

int plugin_entry(int argument)
{
    plugin_local += 100;
    return argument + plugin_global; /* @plugin */
}
