/* The events of a recording. Stored on disk: add to this file, but never change or renumber.
   Python reads the enums and the all-ULong structs from here (recording/layout.py), and
   docs/format.md describes them. */
#ifndef BACKSLICE_FORMAT_H
#define BACKSLICE_FORMAT_H

#include "pub_tool_basics.h"

/* Replay reads only the first. The others let Python open a recording without reading it. */
enum Stream { STREAM_EVENTS = 0, STREAM_NOTES = 1, STREAM_OUTPUT = 2, STREAM_COUNT = 3 };

typedef struct {
    ULong clock;
    UInt kind : 8;
    UInt thread : 24;
    UInt size; /* of the payload that follows */
} Event;

enum Limits { MAX_EVENT_BYTES = 65536, MAX_PAYLOAD = 65600, MAX_ARGUMENT_BYTES = 4096 };

/* A long computation has its registers hashed this often. That bounds how far a replay must look
   ahead to vouch for a state, and how much of the run is lost when the recorder is killed. */
enum { CHECK_INTERVAL = 1000000 };

/* A larger mapping of a data file or of shared memory starts as EVENT_UNRECORDED. */
enum Mappings { LARGEST_STORED_WHOLE = 4194304 };

enum EventKind {
    EVENT_CHECK = 1,        /* Check */
    EVENT_THREAD_START = 2, /* ThreadStart; also a note */
    EVENT_THREAD_EXIT = 3,  /* also a note */
    EVENT_SWITCH = 4,       /* the thread runs from here on */
    EVENT_REGISTERS = 5,    /* RegisterChange, then the changed words */
    EVENT_MEMORY = 6,       /* MemoryWrite, then the bytes */
    EVENT_MAP = 7,          /* Mapping; also a note when it is a file's code */
    EVENT_UNMAP = 8,        /* Span; also a note when it removes a file's code */
    EVENT_PROTECT = 9,      /* Protection */
    EVENT_MOVE = 10,        /* Move */
    EVENT_SYSCALL = 11,     /* Syscall */
    EVENT_READ = 12,        /* Span that the system call reads, then the bytes if few */
    EVENT_RESULT = 13,      /* SyscallResult */
    EVENT_DESCRIPTOR = 14,  /* Descriptor, then its path */
    EVENT_SIGNAL = 15,      /* SignalInfo: a handler starts; also a note */
    EVENT_FAULT = 16,       /* Fault: this instruction takes its tick but does not complete */
    EVENT_SKIP = 17,        /* Skip */
    EVENT_SNAPSHOT = 18,    /* Snapshot */
    EVENT_DIGEST = 20,      /* Digest of what a system call read, where EVENT_READ lacks the bytes */
    EVENT_UNRECORDED = 23,  /* Span whose pages are unknown, each until it is written or mapped */
    EVENT_ALTERATION = 24,  /* JSON: what the user changes here. They are numbered from 0 */
    EVENT_INSTANCE = 25,    /* Instance: a redirect has matched */
    EVENT_FILE_FACT = 26,   /* FileFact, then what its kind says. Only branches use these two */
    EVENT_CREDENTIALS = 27, /* Credentials, then the other groups as 32-bit numbers */
    EVENT_FILTER = 28,      /* FilterAdded, then a seccomp filter's code, or none for the strict mode */

    NOTE_FILE = 64,        /* StoredFile, then its path */
    NOTE_AUXV = 65,        /* the auxiliary vector */
    NOTE_THREAD_NAME = 66, /* ThreadStart, then the name */
    NOTE_EXEC = 67,        /* the path: the last note, if the call succeeded */
    NOTE_EXEC_FAILED = 68,
    NOTE_UNSUPPORTED = 69, /* Fault, then the instruction's first bytes */
    NOTE_SHARED = 70,      /* Span that another process could write */
    NOTE_END = 71,         /* SignalInfo of the last signal, or zeros after an exit */
    NOTE_OUTPUT = 72,      /* Output, then the bytes */
    NOTE_FORKED = 73,      /* ThreadStart: from here on this is the child, with this id */
    NOTE_EXIT = 74,        /* Exit */
    NOTE_LIMIT = 76,       /* LimitMet */
    NOTE_POKED = 77,       /* Span that another process has written */
    NOTE_OUTCOME = 80      /* JSON: how a branch ended */
};

/* Our own layout, because VEX's changes between versions. gdb numbers the first 18 alike. */
enum RegisterWord {
    REG_RAX = 0,
    REG_RBX = 1,
    REG_RCX = 2,
    REG_RDX = 3,
    REG_RSP = 7,
    REG_RIP = 16,
    REG_EFLAGS = 17,
    REG_FS_BASE = 18,
    REG_GS_BASE = 19,
    REG_MXCSR = 20,
    REG_FCTRL = 21,
    REG_FSTAT = 22,
    REG_FTAG = 23,
    REG_X87 = 24,           /* 8 significands, in physical order. In format 1, 8 doubles */
    REG_YMM = 32,           /* 16 times 4 words */
    REG_X87_EXPONENTS = 96, /* 16 bits each, with the sign. Format 1 ends before them */
    REGISTER_WORDS = 98
};

typedef struct {
    ULong word[REGISTER_WORDS];
} Registers;

typedef struct {
    ULong hash;
} Check;

typedef struct {
    ULong system_id;
} ThreadStart;

typedef struct {
    ULong low_mask; /* a bit for each word of Registers */
    ULong high_mask;
} RegisterChange;

/* The tool's image lies in this range, so a recording never has memory there. The recorder has the
   first half, and a replay the second. */
enum ToolImage { TOOL_START = 0x58000000, REPLAYER_START = 0x5c000000, TOOL_END = 0x60000000 };

/* A recorded program's vDSO. The kernel's reads these clocks, a bit for each, with no system call. */
enum Vdso { VDSO_START = 0x1fff100000, VDSO_SIZE = 0x1000, VDSO_CLOCKS = 0x8f3 };

enum WriteCause {
    CAUSE_MAPPING = 0, /* the contents of the initial memory, or of a mapping */
    CAUSE_SYSCALL = 1,
    CAUSE_SIGNAL = 2, /* a handler's frame */
    CAUSE_ALTERATION = 3,
    CAUSE_SKIPPED_CODE = 4, /* in the recording of a slice */
    CAUSE_SHARED = 5,       /* by another process or mapping. This and the next ignore protection */
    CAUSE_FIRST_TOUCH = 6   /* the start of a page that was unrecorded. The rest is zeros */
};

typedef struct {
    ULong address;
    ULong cause;
} MemoryWrite;

typedef struct {
    ULong address;
    ULong size;
} Span;

typedef struct {
    ULong address;
    ULong size;
    ULong hash; /* as digest.c computes it */
} Digest;

typedef struct {
    ULong address;
    ULong size;
    ULong protection;
    ULong file; /* 0 for zeroed memory */
    ULong offset;
} Mapping;

typedef struct {
    ULong address;
    ULong size;
    ULong protection;
} Protection;

typedef struct {
    ULong source;
    ULong target;
    ULong size;
    ULong protection;
} Move;

typedef struct {
    ULong number;
    ULong arg[6];
} Syscall;

/* Set in the number of a call that a seccomp filter refused, so that nothing takes it for made. */
enum { CALL_FILTERED = 0x20000000 };

/* The upper half of what a filter returns. */
enum FilterAction {
    FILTER_KILL_THREAD = 0,
    FILTER_TRAP = 0x30000,
    FILTER_ERROR = 0x50000,
    FILTER_NOTIFY = 0x7fc00000,
    FILTER_TRACE = 0x7ff00000,
    FILTER_LOG = 0x7ffc0000,
    FILTER_ALLOW = 0x7fff0000,
    FILTER_ACTION = 0xffff0000
};

enum { FILTER_FOR_ALL_THREADS = 1, FILTER_ARCHITECTURE = 0xc000003e };

typedef struct {
    ULong flags; /* as `seccomp` takes them */
} FilterAdded;

typedef struct {
    ULong number;
    ULong result; /* as the kernel returns it: -errno on failure */
} SyscallResult;

typedef struct {
    ULong number;
    ULong flags;
    ULong mode;
    ULong offset; /* all ones when it cannot seek */
} Descriptor;

typedef struct {
    ULong number;
    ULong code;
    ULong address;
} SignalInfo;

typedef struct {
    ULong pc;
} Fault;

typedef struct {
    ULong clock; /* the clock jumps ahead to this */
} Skip;

/* The next `size` bytes of events build the whole state from nothing. A replay may start at
   them; one that arrives from earlier passes over them. */
typedef struct {
    ULong size;
} Snapshot;

typedef struct {
    ULong alteration;
    ULong number; /* counted from 1 */
} Instance;

typedef struct {
    ULong file;
    ULong error; /* errno, if the copy could not be made */
} StoredFile;

enum FileFactKind {
    FILE_ROOT = 0,    /* detail: when the run began, in ns. Then `struct stat`, and the host's name */
    FILE_ENTRY = 1,   /* of this directory: `struct stat` or zeros, the name, "/", a link's target */
    FILE_STATUS = 2,  /* detail: a descriptor, AT_FDCWD, or -1 for what the call named. Then that */
    FILE_BYTES = 3,   /* detail: an offset. Then the bytes that are there now */
    FILE_LISTING = 4, /* detail: 0 for the first part. Then `getdents64`'s bytes, none in the last */
    FILE_WRITTEN = 5  /* in a branch. detail: an offset. Then what this call has written there */
};

typedef struct {
    ULong kind;
    ULong device;
    ULong inode;
    ULong detail;
} FileFact;

typedef struct {
    ULong user;
    ULong group;
    ULong real_user;
    ULong umask; /* at the start of the run */
    ULong descriptor_limit;
} Credentials;

typedef struct {
    ULong status;
} Exit;

/* What the program did that a recording cannot follow. record/limits.py words each. */
enum LimitKind {
    LIMIT_UNKNOWN_CALL = 0, /* its number */
    LIMIT_IO_URING = 1,
    LIMIT_AIO = 2,
    LIMIT_USERFAULTFD = 3,
    LIMIT_PTRACE = 4,
    LIMIT_SECCOMP = 5,
    LIMIT_CLONE = 6, /* the flags */
    LIMIT_REQUEUE_PI = 7,
    LIMIT_TOOL_ADDRESS = 8, /* the address */
    LIMIT_GROWS_DOWN = 9,   /* the address */
    LIMIT_DESCRIPTORS = 10, /* how many */
    LIMIT_VFORK_MAPPING = 11,
    LIMIT_WRITE_TO_PROCESS = 12, /* its id */
    LIMIT_NO_AVX = 13,
    LIMIT_TRAP_FLAG = 14, /* the address of the code */
    LIMIT_RESERVED_SIGNAL = 15,
    LIMIT_VSYSCALL = 16,
    LIMIT_USER_DISPATCH = 17,
    LIMIT_GUARDED_MEMORY = 18, /* the id of the process that has it */
    LIMIT_KINDS = 19
};

typedef struct {
    ULong kind;
    ULong detail;
} LimitMet;

typedef struct {
    ULong stream;
} Output;

#endif
