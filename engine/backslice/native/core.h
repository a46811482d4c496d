/* What the tool uses of Valgrind. Everything outside the public headers is declared here and
   nowhere else. All of it links in Valgrind 3.19 and 3.27. */
#ifndef BACKSLICE_CORE_H
#define BACKSLICE_CORE_H

#include "pub_tool_basics.h"
#include "pub_tool_vki.h"

#include "libvex_guest_amd64.h"
#include "pub_tool_aspacemgr.h"
#include "pub_tool_clientstate.h"
#include "pub_tool_hashtable.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_machine.h"
#include "pub_tool_mallocfree.h"
#include "pub_tool_options.h"
#include "pub_tool_rangemap.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_tooliface.h"
#include "pub_tool_vkiscnums.h"
#include "pub_tool_xarray.h"

#define UNUSED __attribute__((unused))

typedef VexGuestAMD64State GuestState;

extern SysRes VG_(am_mmap_anon_fixed_client)(Addr start, SizeT length, UInt prot);
extern SysRes VG_(am_mmap_file_fixed_client)(Addr start, SizeT length, UInt prot, Int fd,
                                             Off64T offset);
extern SysRes VG_(am_shared_mmap_file_float_valgrind)(SizeT length, UInt prot, Int fd,
                                                      Off64T offset);
extern SysRes VG_(am_munmap_client)(Bool *need_discard, Addr start, SizeT length);
extern Bool VG_(am_notify_mprotect)(Addr start, SizeT length, UInt prot);
extern Bool VG_(am_create_reservation)(Addr start, SizeT length, ShrinkMode mode, SSizeT extra);
extern void VG_(discard_translations)(Addr start, ULong range, const HChar *who);
extern Bool VG_(translate)(ThreadId tid, Addr start, Bool debugging, Int verbosity, ULong blocks_done,
                           Bool allow_redirection);
extern Bool VG_(search_transtab)(Addr *code, UShort *sector, UShort *entry, Addr start, Bool cache);
extern void VG_(do_atfork_pre)(ThreadId tid);
extern void VG_(do_atfork_parent)(ThreadId tid);
extern void VG_(do_atfork_child)(ThreadId tid);
extern Int VG_(safe_fd)(Int fd);
extern Bool VG_(is_valid_tid)(ThreadId tid);
extern Int VG_(count_living_threads)(void);
extern Int VG_(fd_soft_limit);
extern Int VG_(fd_hard_limit);
extern Addr VG_(clstk_end);
extern UWord *VG_(client_auxv);
extern Int VG_(cl_auxv_fd);
extern VexControl vex_control;
extern SysRes VG_(am_mmap_anon_float_valgrind)(SizeT size);
extern void VG_(am_set_segment_hasT)(Addr address);
extern enum { SMC_CHECK_ALL = 2, SMC_CHECK_ALL_BUT_FILES = 3 } VG_(clo_smc_check);

/* For the system calls that overrides/ does in the core's place. */
extern SysRes VG_(mk_SysRes_Error)(UWord error);
extern SysRes VG_(mk_SysRes_Success)(UWord result);
extern void ML_(notify_core_and_tool_of_mmap)(Addr start, SizeT size, UInt protection, UInt flags,
                                              Int fd, Off64T offset);
extern void ML_(notify_core_and_tool_of_munmap)(Addr start, SizeT size);
extern void ML_(notify_core_and_tool_of_mprotect)(Addr start, SizeT size, Int protection);
extern Addr VG_(am_get_advisory_client_simple)(Addr start, SizeT size, Bool *found);
extern Bool VG_(extend_stack)(ThreadId tid, Addr address);
extern SysRes VG_(do_sys_sigprocmask)(ThreadId tid, Int how, const vki_sigset_t *set, vki_sigset_t *old);
extern SysRes VG_(do_sys_sigaction)(Int number, const vki_sigaction_toK_t *action,
                                    vki_sigaction_fromK_t *old);
extern void VG_(synth_fault)(ThreadId tid);
void __wrap_vgPlain_kill_self(Int number);
void __real_vgPlain_kill_self(Int number);
Int __wrap_vgPlain_sigprocmask(Int how, const vki_sigset_t *set, vki_sigset_t *old);
Int __real_vgPlain_sigprocmask(Int how, const vki_sigset_t *set, vki_sigset_t *old);
typedef Long StartThread(Word (*run)(void *), void *stack, Long flags, void *argument, Int *child_id,
                         Int *parent_id, void *thread_pointer);
StartThread __wrap_do_syscall_clone_amd64_linux, __real_do_syscall_clone_amd64_linux;
extern Bool VG_(is_exiting)(ThreadId tid);
extern Bool VG_(is_valid_tid)(ThreadId tid);
extern ThreadId VG_(lwpid_to_vgtid)(Int system_id);
extern void VG_(release_BigLock)(ThreadId tid, UInt state, const HChar *who);
extern void VG_(acquire_BigLock)(ThreadId tid, const HChar *who);
enum { THREAD_YIELDING = 4 };
void __wrap_vgPlain_poll_signals(ThreadId tid);
void __real_vgPlain_poll_signals(ThreadId tid);
extern Addr VG_(brk_base);
extern Int VG_(fd_soft_limit), VG_(cl_exec_fd);
extern struct vki_rlimit VG_(client_rlimit_stack), VG_(client_rlimit_data);

/* Why the core's dispatcher returns, beside VEX's reasons. */
enum { TRC_NOT_TRANSLATED = 37, TRC_SLICE_OVER = 41 };

/* Calls between the core's own files that the linker sends to us (--wrap). main.c says why. */
ULong __wrap_vgPlain_di_notify_mmap(Addr address, Bool allow_own_files, Int fd);
Bool __wrap_vgPlain_gdbserver_report_signal(vki_siginfo_t *info, ThreadId tid);
void __wrap_vgPlain_tt_tc_do_chaining(void *place, UShort sector, UShort entry, Bool fast);
void __real_vgPlain_tt_tc_do_chaining(void *place, UShort sector, UShort entry, Bool fast);

/* Likewise for the code cache. */
void __real_vgPlain_disp_run_translations(HWord *result, GuestState *state, Addr code);
__typeof__(VG_(translate)) __real_vgPlain_translate;
__typeof__(VG_(search_transtab)) __real_vgPlain_search_transtab;
__typeof__(VG_(discard_translations)) __real_vgPlain_discard_translations;
__typeof__(VG_(am_notify_mprotect)) __real_vgPlain_am_notify_mprotect;
Int __real_vgPlain_sigaction(Int number, const vki_sigaction_toK_t *action, vki_sigaction_fromK_t *old);

/* Zeroed memory that is never freed, and costs nothing until it is touched. */
static inline void *reserve_table(SizeT size)
{
    SysRes table = VG_(am_mmap_anon_float_valgrind)(size);
    if (sr_isError(table))
        VG_(tool_panic)("out of memory");
    return (void *)sr_Res(table);
}

/* Wrapped for floating point (float/). First, the ways in which VEX's code leaves. */
void __wrap_vgPlain_disp_cp_xassisted(void);
void __wrap_vgPlain_disp_cp_evcheck_fail(void);
void __wrap_vgPlain_disp_cp_chain_me_to_slowEP(void);
void __wrap_vgPlain_disp_cp_chain_me_to_fastEP(void);

typedef void CreateFrame(ThreadId tid, Bool on_own_stack, Addr top, const vki_siginfo_t *info,
                         const struct vki_ucontext *host, void *handler, UInt flags,
                         const vki_sigset_t *mask, void *restorer);
CreateFrame __wrap_vgPlain_sigframe_create, __real_vgPlain_sigframe_create;
void __wrap_vgPlain_sigframe_destroy(ThreadId tid, Bool has_info);
void __real_vgPlain_sigframe_destroy(ThreadId tid, Bool has_info);

/* VEX's translator for one instruction, and its DisResult. */
typedef struct {
    UInt length;
    enum { DECODED_STOP = 0x10, DECODED_CONTINUE } next;
    enum { DECODED_NO_HINT = 0x20, DECODED_LONG } hint;
    IRJumpKind jump;
} Decoded;
typedef Decoded Decode(IRSB *out, const UChar *code, Long offset, Addr pc, VexArch arch,
                       const VexArchInfo *info, const VexAbiInfo *abi, VexEndness order,
                       Bool complains);
Decode __wrap_disInstr_AMD64, __real_disInstr_AMD64;
extern ULong amd64g_calculate_rflags_all(ULong op, ULong left, ULong right, ULong old);
extern ULong amd64g_calculate_condition(ULong condition, ULong op, ULong left, ULong right, ULong old);

/* A system call of the tool's own, unseen by the core. Returns -errno on failure. */
static inline Long host_syscall6(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f)
{
    Long result;
    register UWord fourth __asm__("r10") = d;
    register UWord fifth __asm__("r8") = e;
    register UWord sixth __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return result;
}

static inline Long host_syscall(UWord number, UWord a, UWord b, UWord c, UWord d)
{
    return host_syscall6(number, a, b, c, d, 0, 0);
}

/* The core's memcpy is a plain loop, several times slower on large blocks. */
static inline void copy_bytes(void *target, const void *source, SizeT size)
{
    __asm__ volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(size) : : "memory");
}

static inline ULong min_of(ULong a, ULong b) { return a < b ? a : b; }
static inline ULong max_of(ULong a, ULong b) { return a > b ? a : b; }

#endif
