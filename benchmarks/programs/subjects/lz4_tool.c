/* Drives LZ4. It packs stdin as the argument says, and prints that in hex, and then unpacked. */
#include <stdio.h>
#include <string.h>

#include "lz4frame.h"
#include "lz4hc.h"

enum { ROOM = 1024, SMALL_ROOM = 100 };

static char text[ROOM], packed[ROOM], unpacked[ROOM];

static void show_packed(int size)
{
    printf("%d bytes:", size);
    for (int at = 0; at < size; at++)
        printf(" %02x", (unsigned char)packed[at]);
    putchar('\n');
}

static void show_block(int size)
{
    show_packed(size);
    int length = LZ4_decompress_safe(packed, unpacked, size, ROOM);
    printf("%d bytes: %s\n", length, unpacked);
}

static void frame(size_t length)
{
    LZ4F_preferences_t wanted = {.frameInfo = {.contentChecksumFlag = 1, .contentSize = length}};
    size_t size = LZ4F_compressFrame(packed, ROOM, text, length, &wanted), room = ROOM;
    if (LZ4F_isError(size)) {
        puts(LZ4F_getErrorName(size));
        return;
    }
    show_packed(size);
    LZ4F_dctx *context;
    LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
    size_t left = LZ4F_decompress(context, unpacked, &room, packed, &size, NULL);
    if (LZ4F_isError(left))
        puts(LZ4F_getErrorName(left));
    else
        printf("%zu bytes, %zu to come: %s\n", room, left, unpacked);
    LZ4F_freeDecompressionContext(context);
}

/* Each line is a block, which may refer to those before it. */
static void lines(void)
{
    LZ4_stream_t *packer = LZ4_createStream();
    LZ4_streamDecode_t *unpacker = LZ4_createStreamDecode();
    for (int at = 0, length; text[at]; at += length) {
        length = strcspn(text + at, "\n") + 1;
        int size = LZ4_compress_fast_continue(packer, text + at, packed, length, ROOM, 1);
        show_packed(size);
        int got = LZ4_decompress_safe_continue(unpacker, packed, unpacked + at, size, ROOM - at);
        printf("%d bytes: %s", got, unpacked + at);
    }
    LZ4_freeStreamDecode(unpacker);
    LZ4_freeStream(packer);
}

int main(int argc, char **argv)
{
    const char *verb = argv[argc - 1];
    int length = fread(text, 1, ROOM / 2, stdin);
    if (!strcmp(verb, "block"))
        show_block(LZ4_compress_default(text, packed, length, ROOM));
    else if (!strcmp(verb, "high"))
        show_block(LZ4_compress_HC(text, packed, length, ROOM, LZ4HC_CLEVEL_DEFAULT));
    else if (!strcmp(verb, "best"))
        show_block(LZ4_compress_HC(text, packed, length, ROOM, LZ4HC_CLEVEL_MAX));
    else if (!strcmp(verb, "fit"))
        show_block(LZ4_compress_destSize(text, packed, &length, SMALL_ROOM));
    else if (!strcmp(verb, "frame"))
        frame(length);
    else
        lines();
}
