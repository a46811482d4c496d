#include "sieve/files.h"

#include "sieve/memory.h"

enum { DESCRIPTORS = 32, LARGEST = 16 << 20 };

typedef struct {
    char *data; /* NULL if the descriptor is not one of these */
    ULong size;
    ULong room;
    ULong offset;
} File;

static File files[DESCRIPTORS];
static char *space;

void files_init(void) { space = allocate(DESCRIPTORS * LARGEST); }

void files_restart(const Trial *trial)
{
    clear(files, sizeof files);
    if (trial->input && trial->input_descriptor < DESCRIPTORS)
        files[trial->input_descriptor] = (File){(char *)at_place(trial->input), trial->input_size, 0, 0};
}

void files_create(ULong descriptor)
{
    if (descriptor < DESCRIPTORS)
        files[descriptor] = (File){space + descriptor * LARGEST, 0, LARGEST, 0};
}

static long read_at(const File *file, ULong *offset, ULong address, ULong size)
{
    size = least(size, file->size - least(*offset, file->size));
    if (!memory_open(address, size))
        return -EFAULT;
    copy((void *)address, file->data + *offset, size);
    *offset += size;
    return size;
}

static long write_at(File *file, ULong *offset, ULong address, ULong size)
{
    if (*offset > file->room || size > file->room - *offset)
        return -ENOSPC;
    if (!memory_can_read(address, size))
        return -EFAULT;
    if (*offset > file->size)
        clear(file->data + file->size, *offset - file->size);
    copy(file->data + *offset, (void *)address, size);
    *offset += size;
    file->size = *offset > file->size ? *offset : file->size;
    return size;
}

static long seek(File *file, long offset, ULong origin)
{
    offset += origin == FROM_HERE ? file->offset : origin == FROM_END ? file->size : 0;
    return offset < 0 ? -EINVAL : (long)(file->offset = offset);
}

bool files_answer(ULong number, const ULong *args, long *result)
{
    File *file = (unsigned)args[0] < DESCRIPTORS ? &files[(unsigned)args[0]] : NULL;
    ULong given = args[3];
    if (!file || !file->data)
        return false;
    if (number == __NR_read || number == __NR_pread64) {
        *result = read_at(file, number == __NR_read ? &file->offset : &given, args[1], args[2]);
    } else if (number == __NR_write || number == __NR_pwrite64) {
        *result = write_at(file, number == __NR_write ? &file->offset : &given, args[1], args[2]);
    } else if (number == __NR_lseek) {
        *result = seek(file, args[1], args[2]);
    } else {
        file->data = number == __NR_close && (file->room || file->offset) ? NULL : file->data;
        return false;
    }
    return true;
}
