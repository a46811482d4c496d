// Parses the file that it is given with TinyXML-2.
#include "tinyxml2.h"

int main(int argc, char **argv)
{
    tinyxml2::XMLDocument document;
    return argc < 2 || document.LoadFile(argv[1]) != tinyxml2::XML_SUCCESS;
}
