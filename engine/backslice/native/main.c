/* Backslice's Valgrind tool: options, and the core's callbacks. */
#include "branch/branch.h"
#include "branch/redirect.h"
#include "cache/engine.h"
#include "chaos/chaos.h"
#include "clock.h"
#include "float/unit.h"
#include "guest.h"
#include "instrument.h"
#include "mode.h"
#include "overrides/defaults.h"
#include "seccomp/filters.h"
#include "seccomp/verdicts.h"

Int recording_format;

static const HChar *mode_name = "";
static Descriptors descriptors;
static RecordOptions record_options = {.segment = 1};
static const HChar *chaos_folder;
static Bool only_vex;
static Bool is_recording;
static const Mode *mode;
static Bool in_generated_code;
static Bool pc_changed;

static const HChar *option_value(const HChar *option, const HChar *prefix)
{
    SizeT length = VG_(strlen)(prefix);
    return VG_(strncmp)(option, prefix, length) == 0 ? option + length : NULL;
}

static Bool take_option(const HChar *option)
{
    const HChar *value;
    if ((value = option_value(option, "--mode="))) {
        mode_name = value;
        record_options.live = VG_STREQ(value, "live");
    } else if ((value = option_value(option, "--format="))) {
        recording_format = VG_(strtoll10)(value, NULL);
    } else if ((value = option_value(option, "--segment="))) {
        record_options.segment = VG_(strtoll10)(value, NULL);
    } else if ((value = option_value(option, "--engine="))) {
        only_vex = VG_STREQ(value, "vex");
    } else if ((value = option_value(option, "--argv0="))) {
        record_options.argv0 = value;
    } else if ((value = option_value(option, "--name="))) {
        record_options.name = value;
    } else if ((value = option_value(option, "--filter="))) {
        filters_take_option(value);
    } else if ((value = option_value(option, "--chaos="))) {
        chaos_folder = value;
    } else if ((value = option_value(option, "--descriptors="))) {
        HChar *end;
        descriptors.messages = VG_(strtoll10)(value, &end);
        descriptors.control = VG_(strtoll10)(end + 1, &end);
        descriptors.log = VG_(strtoll10)(end + 1, &end);
        descriptors.files = VG_(strtoll10)(end + 1, &end);
        descriptors.family = *end ? VG_(strtoll10)(end + 1, &end) : -1;
        descriptors.program = *end ? VG_(strtoll10)(end + 1, &end) : -1;
    }
    return value != NULL;
}

static void print_usage(void) { VG_(printf)("    This tool is started by `backslice`.\n"); }

static void start(void)
{
    /* Blocks must be straight runs of instructions, with every register write (see puts.h). */
    VG_(clo_vex_control).guest_chase = False;
    VG_(clo_vex_control).iropt_unroll_thresh = 0;
    VG_(clo_vex_control).iropt_register_updates_default = VexRegUpdAllregsAtEachInsn;
    VG_(clo_px_file_backed) = VexRegUpdAllregsAtEachInsn;

    if (recording_format >= 2 && !only_vex) /* format 1 has VEX's arithmetic */
        engine_enable_cache();
    VG_(close)(descriptors.messages); /* the core has made its own copy */
    is_recording = !VG_STREQ(mode_name, "replay");
    mode = is_recording ? record_init(&descriptors, &record_options) : replay_init(&descriptors);
    if (chaos_folder)
        mode = chaos_init(mode, chaos_folder);
}

static IRSB *instrument(VgCallbackClosure *closure UNUSED, IRSB *in,
                        const VexGuestLayout *layout UNUSED, const VexGuestExtents *extents UNUSED,
                        const VexArchInfo *host UNUSED, IRType guest_word_type UNUSED,
                        IRType host_word_type UNUSED)
{
    return instrument_block(in);
}

static void start_client_code(ThreadId tid, ULong blocks_done UNUSED)
{
    mode->starting(tid);
    redirect_starting(tid);
    clock_start(tid);
    /* Our exits ask the scheduler to discard this many bytes of code. */
    ULong none = 0;
    VG_(set_shadow_regs_area)(tid, 0, GUEST_OFFSET(guest_CMLEN), sizeof none, (UChar *)&none);
    in_generated_code = True;
    pc_changed = False;
}

static void stop_client_code(ThreadId tid, ULong blocks_done UNUSED)
{
    if (!in_generated_code)
        return;
    in_generated_code = False;
    clock_stop(tid);
    pc_changed = mode->stopped(tid);
}

static void before_syscall(ThreadId tid, UInt number, UWord *args, UInt count UNUSED)
{
    mode->before_syscall(tid, is_recording ? verdicts_decide(tid, number, args) : number, args);
}

static void after_syscall(ThreadId tid, UInt number, UWord *args, UInt count UNUSED, SysRes result)
{
    mode->after_syscall(tid, is_recording && verdicts_forbid(tid) ? number | CALL_FILTERED : number, args, result);
}

static void finish(Int exit_code UNUSED) { mode->finished(); }

/* gdb reads the debug information. The core would spend most of its start-up on it, and gives up
   on some that newer compilers write. */
ULong __wrap_vgPlain_di_notify_mmap(Addr address UNUSED, Bool allow_own_files UNUSED, Int fd UNUSED)
{
    return 0;
}

/* The only place where the core shows every signal, fatal ones too, with its address. */
Bool __wrap_vgPlain_gdbserver_report_signal(vki_siginfo_t *info, ThreadId tid)
{
    if (defaults_apply(info))
        return False;
    Bool faulted = in_generated_code;
    in_generated_code = False;
    if (faulted) {
        float_faulted((const struct vki_ucontext *)info - 1); /* as the kernel lays them out */
        clock_stop_at_fault(tid);
    }
    mode->signalled(tid, info, faulted);
    return !(branch_begun && faulted); /* a branch's sandbox delivers its faults */
}

/* The core links the jump that left generated code to wherever the program counter now points. */
void __wrap_vgPlain_tt_tc_do_chaining(void *place, UShort sector, UShort entry, Bool fast)
{
    if (!pc_changed)
        __real_vgPlain_tt_tc_do_chaining(place, sector, entry, fast);
}

static void register_tool(void)
{
    VG_(details_name)("Backslice");
    VG_(details_version)(NULL);
    VG_(details_description)("records and replays a run");
    VG_(details_copyright_author)("Links Valgrind, and so falls under its GNU GPL terms.");
    VG_(details_bug_reports_to)("the Backslice project");
    VG_(details_avg_translation_sizeB)(320);
    VG_(basic_tool_funcs)(start, instrument, finish);
    VG_(needs_command_line_options)(take_option, print_usage, print_usage);
    VG_(needs_syscall_wrapper)(before_syscall, after_syscall);
    VG_(track_start_client_code)(start_client_code);
    VG_(track_stop_client_code)(stop_client_code);
}

VG_DETERMINE_INTERFACE_VERSION(register_tool)
