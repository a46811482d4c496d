/* A CPython extension that crashes on a key which it does not know. */
#include <Python.h>

static const long prices[] = {30, 45};

static const long *find(const char *name)
{
    if (strcmp(name, "tea") != 0) { /* @guard */
        return NULL;                /* @origin */
    }
    return &prices[0];
}

static PyObject *price(PyObject *module, PyObject *name)
{
    const long *found = find(PyUnicode_AsUTF8(name)); /* @before */
    return PyLong_FromLong(*found);                   /* @crash */
}

static PyMethodDef methods[] = {{"price", price, METH_O, NULL}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "extension", NULL, -1, methods};

PyMODINIT_FUNC PyInit_extension(void) { return PyModule_Create(&definition); }
