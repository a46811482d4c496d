"""The C library's contracts, beyond the `nonnull` attributes in its headers."""

import re


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _by_position(*groups: str) -> dict[str, tuple[int, ...]]:
    names = _names(" ".join(groups))
    return {n: tuple(i for i, group in enumerate(groups) if n in group.split()) for n in names}


ALLOCATORS = _names(
    "malloc calloc realloc reallocarray aligned_alloc memalign valloc strdup strndup wcsdup"
)
"""They return null only if allocation failure is asked for."""
STACK_ALLOCATORS = _names("alloca")

SEARCHES = _names(
    "strchr strrchr strstr strcasestr strpbrk memchr memrchr memmem index rindex wcschr wcsrchr "
    "wcsstr wcspbrk wmemchr"
)
"""They return null, or a pointer into their first argument."""
MAY_RETURN_NULL = SEARCHES | _names(
    "getenv secure_getenv fopen fopen64 fdopen freopen freopen64 fmemopen open_memstream popen "
    "tmpfile tmpfile64 fgets fgets_unlocked fgetws opendir fdopendir readdir readdir64 strtok "
    "strtok_r strsep strptime bsearch getcwd realpath mkdtemp ttyname getlogin getpwnam getpwuid "
    "getpwent getgrnam getgrgid getgrent gethostbyname gethostbyaddr getservbyname getservbyport "
    "getprotobyname dlopen dlsym dlerror gmtime gmtime_r localtime localtime_r setlocale tmpnam "
    "tempnam wcstok getpass getspnam getmntent setmntent if_indextoname canonicalize_file_name "
    "lfind tfind hsearch readline pthread_getspecific tss_get"
)
FAILS_FOR_FEW_ARGUMENTS = _names(
    "gmtime gmtime_r localtime localtime_r setlocale dlerror strsep pthread_getspecific tss_get"
)
"""Whether they return null follows from arguments or earlier calls, in ways not modelled."""

RETURNS_FIRST_ARGUMENT = _names(
    "memcpy memmove memset strcpy strncpy strcat strncat fgets fgets_unlocked"
)
RETURNS_INTO = {
    **dict.fromkeys(RETURNS_FIRST_ARGUMENT | SEARCHES, 0),
    **dict.fromkeys(_names("stpcpy stpncpy mempcpy memccpy strchrnul strptime getcwd mkdtemp"), 0),
    **dict.fromkeys(_names("basename dirname"), 0),
    **dict.fromkeys(_names("bsearch lfind lsearch realpath ctime_r asctime_r"), 1),
}
"""The argument into which the result of each may point."""
TOKENIZERS = _names("strtok strtok_r")
SETS_END = _names("strtol strtoul strtoll strtoull strtoimax strtoumax strtod strtof strtold")
"""They store, through their second argument, a pointer into their first."""
COPIES = _names("memcpy memmove mempcpy")
COMPUTES_WHAT_IT_WRITES = COPIES | _names(
    "memset bzero explicit_bzero strcpy strncpy stpcpy strcat strncat sprintf snprintf vsprintf "
    "vsnprintf qsort strtok strtok_r strsep strftime"
)
"""What other functions write counts as input, which can be anything."""
SETS_POINTER = {
    **dict.fromkeys(SETS_END, 1),
    **dict.fromkeys(_names("getline getdelim asprintf vasprintf posix_memalign"), 0),
    "getaddrinfo": 3,
}
"""The argument through which each stores a pointer that is not null."""
SETS_POINTER_IF_ZERO = _names("getaddrinfo")
"""With another result, they leave it as it was."""
MAY_SET_NULL = {
    **dict.fromkeys(_names("getpwnam_r getpwuid_r getgrnam_r getgrgid_r gethostbyname_r"), 4),
    "readdir_r": 2,
}
"""The argument through which each stores what it finds, or null."""
NULL_FIELDS = {
    "getaddrinfo": ("struct addrinfo.ai_next", "struct addrinfo.ai_canonname"),
    "getifaddrs": tuple(f"struct ifaddrs.ifa_{each}" for each in ("next", "addr", "netmask")),
}
"""Those that may be null in the list that each makes."""
MAPS_ZEROS = _names("mmap mmap64 sbrk")

SETS_HANDLER = _names("signal sigaction sigset")
THREAD_RESULT = "the result of a thread"
"""The cell that `pthread_join` reads."""

PURE = SEARCHES | _names(
    "strlen strnlen strcmp strncmp strcasecmp strncasecmp strcoll memcmp strspn strcspn atoi atol "
    "atoll atof abs labs llabs tolower toupper isalpha isdigit isalnum isspace isupper islower "
    "isxdigit ispunct isprint iscntrl isgraph isblank isascii getenv secure_getenv fabs floor "
    "ceil sqrt pow fmod htons htonl ntohs ntohl __errno_location"
)
"""They write nothing, and give the same result for the same arguments and memory."""
WRITES_NOTHING = (
    PURE
    | ALLOCATORS
    | _names(
        "free printf fprintf vprintf vfprintf dprintf puts fputs putc fputc putchar fwrite fflush "
        "fclose perror syslog"
    )
)

PARSERS = SETS_END | TOKENIZERS | _names("sscanf vsscanf strptime bsearch lfind")
"""Their results are input only if what their first argument points to is."""
_CALCULATES = re.compile(
    r"(str|wcs|mem|isw|tow|_?to(lower|upper|ascii)).*|is.*_l|ffsl*|l*div"
    r"|(a?(sin|cos|tan)h?|atan2|exp(2|m1)?|log(2|10|1p)?|sqrt"
    r"|cbrt|hypot|pow|fabs|floor|ceil|trunc|l*round|l*rint|fmod|modf|frexp|ldexp|fmin|fmax)[fl]?"
)
FORMATS_RESULT = _names(
    "realpath canonicalize_file_name getcwd get_current_dir_name ttyname tmpnam tempnam mkdtemp "
    "mkstemp ctime ctime_r asctime asctime_r inet_ntoa inet_ntop asprintf vasprintf basename "
    "dirname localtime localtime_r gmtime gmtime_r mktime timegm strerror"
)
"""The text or the date that each gives has a certain form, and so is no input."""
CHARACTER_CLASSES = {
    "isdigit": ("09",),
    "isxdigit": ("09", "AF", "af"),
    "isupper": ("AZ",),
    "islower": ("az",),
    "isalpha": ("AZ", "az"),
    "isalnum": ("09", "AZ", "az"),
    "isspace": ("\t\r", "  "),
    "isblank": ("\t\t", "  "),
    "iscntrl": ("\0\x1f", "\x7f\x7f"),
    "isascii": ("\0\x7f",),
    "isprint": (" ~",),
    "isgraph": ("!~",),
    "ispunct": ("!/", ":@", "[`", "{~"),
}
"""The first and last of each range of characters, in the C locale."""

SIZE_ARGUMENT = {
    **dict.fromkeys(_names("memcpy memmove memset read recv write send fread fwrite"), 2),
    **dict.fromkeys(_names("snprintf fgets strnlen"), 1),
}
"""A result in `RESULT_RANGES` is at most that. For `fread` it counts items, and not bytes."""
READS_INPUT = _names("read pread recv fread readlink")
"""They have written something only if their result is positive."""
_COUNT_OR_FAIL = _names(
    "pread pwrite readv writev recvfrom sendto recvmsg sendmsg readlink lseek ftell ftello"
)
_NUMBER_OR_FAIL = _names(
    "open openat creat mkstemp dup dup2 fileno socket accept fork vfork wait waitpid poll select "
    "epoll_create epoll_create1 epoll_wait"
)
ZERO_OR_FAIL = _names(
    "close fclose fflush closedir stat fstat lstat access unlink remove rename mkdir rmdir chdir "
    "chmod fchmod chown link symlink pipe bind listen connect shutdown setsockopt getsockopt kill "
    "fseek fseeko fsync ftruncate munmap mprotect sigaction setenv unsetenv gettimeofday "
    "clock_gettime nanosleep tcgetattr tcsetattr getrlimit setrlimit"
)
RESULT_RANGES = {
    **dict.fromkeys(_names("strlen strnlen strspn strcspn fread fwrite"), (0, 1 << 47)),
    **dict.fromkeys(_names("getc fgetc getchar getc_unlocked"), (-1, 255)),
    **dict.fromkeys(_names("rand random abs"), (0, (1 << 31) - 1)),
    **dict.fromkeys(_names("read write recv send getline getdelim"), (-1, 1 << 47)),
    **dict.fromkeys(_COUNT_OR_FAIL, (-1, (1 << 63) - 1)),
    **dict.fromkeys(_NUMBER_OR_FAIL, (-1, (1 << 31) - 1)),
    **dict.fromkeys(ZERO_OR_FAIL, (-1, 0)),
    "getpid": (1, 1 << 22),
}

ENVIRONMENT = "the environment"
"""The cell that `getenv` reads."""
ERRNO = "__errno_location"
FAILS_WITH_ERRNO = ALLOCATORS | _names(
    "fopen fopen64 fdopen freopen freopen64 tmpfile opendir fdopendir getcwd realpath mkdtemp"
)
"""Others also return null where that is no error."""
SETS_GLOBALS = {
    **dict.fromkeys(_names("getopt getopt_long getopt_long_only"), _names("optind optarg optopt")),
    **dict.fromkeys(_names("tzset localtime mktime ctime"), _names("timezone daylight tzname")),
    **dict.fromkeys(_names("setenv putenv unsetenv clearenv"), frozenset([ENVIRONMENT, "environ"])),
}

BUILTINS = ("__builtin_", "__sync_", "__atomic_", "__c11_")
"""How the names of the compiler's own functions begin. What they give is computed, not input."""

LONG_JUMPS = _names("longjmp _longjmp siglongjmp __longjmp_chk pthread_exit")
SET_JUMPS = _names("setjmp _setjmp sigsetjmp __sigsetjmp")
NEVER_RETURNS = _names("exit _exit _Exit abort unreachable trap")
EXITS_UNLESS_ZERO = _names("error error_at_line")

NONNULL_ARGUMENTS = _by_position(
    "fclose pclose fprintf vfprintf fscanf fgetc getc getc_unlocked feof ferror fileno clearerr "
    "fseek fseeko ftell ftello rewind setvbuf setbuf flockfile funlockfile fputs puts printf "
    "sprintf sscanf fopen popen fgets strlen strcpy strcat strcmp strncmp strchr strrchr strstr "
    "strdup atoi memcpy memmove memset memcmp regcomp regexec regfree fnmatch glob globfree "
    "mktime timegm localtime localtime_r gmtime gmtime_r asctime asctime_r ctime ctime_r strptime "
    "vprintf vsprintf vfscanf vsscanf scanf asprintf vasprintf getline getdelim fgetpos fsetpos "
    "setlinebuf fgetwc fputws fwprintf wprintf fgets_unlocked fputs_unlocked fgetc_unlocked "
    "strtoimax strtoumax wcslen wcschr wcsrchr wcsstr wcsdup wcstol gethostbyname getservbyname "
    "getprotobyname getgrnam inet_addr inet_aton",
    "fputs fputc putc ungetc fprintf sprintf sscanf fopen popen strcpy strcat strcmp strncmp "
    "strstr memcpy memmove memcmp regcomp regexec fnmatch localtime_r gmtime_r asctime_r ctime_r "
    "strptime vfprintf vsprintf vfscanf vsscanf fscanf dprintf vdprintf asprintf vasprintf syslog "
    "getline getdelim fgetpos fsetpos fdopen freopen fputwc fputws fwprintf putc_unlocked "
    "fputc_unlocked fputs_unlocked wcsstr inet_pton inet_ntop",
    "fgets getline snprintf vsnprintf freopen strftime strptime fgetws fgets_unlocked inet_pton "
    "inet_ntop getopt getopt_long getopt_long_only",
    "fread fwrite getdelim fread_unlocked fwrite_unlocked strftime glob getaddrinfo",
)

MODELLED = WRITES_NOTHING | COMPUTES_WHAT_IT_WRITES | STACK_ALLOCATORS | LONG_JUMPS | SET_JUMPS
"""The `__builtin_` form of one of these is the same function."""

FORMAT_ARGUMENT = {
    **dict.fromkeys(_names("printf scanf"), 0),
    **dict.fromkeys(_names("fprintf dprintf sprintf asprintf syslog fscanf sscanf"), 1),
    "snprintf": 2,
}
_PRINTED = re.compile(rb"%([-+ #'*.\d]*)[hlLqjzt]*(.)")
_SCANNED = re.compile(rb"%(\*?)\d*[mhlLqjzt]*(\[\^?.[^]]*\]|.)")


def calculates(name: str) -> bool:
    """Whether the function's result follows from its arguments, and so is no input."""
    return (
        name.startswith(BUILTINS)
        or name in COMPUTES_WHAT_IT_WRITES
        or bool(_CALCULATES.fullmatch(name))
    )


def conversions(text: bytes) -> int:
    """The most that `scanf` can return for this format."""
    return sum(not skip and kind not in b"%n" for skip, kind in _SCANNED.findall(text))


def dereferenced_by(name: str, text: bytes) -> list[int]:
    """Which of the arguments after a format the function reads or writes through, from 0."""
    if b"$" in text:
        return []
    if "scanf" in name:
        stored = [kind for skip, kind in _SCANNED.findall(text) if not skip and kind != b"%"]
        return list(range(len(stored)))
    needs: list[bool] = []
    for flags, kind in _PRINTED.findall(text):
        needs += [False] * flags.count(b"*")
        if kind not in b"%m":
            needs.append(kind in b"sn" and b"." not in flags)  # A precision may be zero.
    return [index for index, is_needed in enumerate(needs) if is_needed]
