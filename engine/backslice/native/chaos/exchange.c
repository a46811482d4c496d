#include "chaos/exchange.h"

Plan plan;
Order planned_orders[MAX_ORDERS];
Report *report;

static const HChar *folder;
static HChar path[VKI_PATH_MAX];

Bool exchange_init(const HChar *folder_name)
{
    folder = folder_name;
    VG_(snprintf)(path, sizeof path, "%s/plan", folder);
    Int fd = VG_(fd_open)(path, VKI_O_RDONLY, 0);
    if (fd < 0)
        return False;
    Bool whole = VG_(read)(fd, &plan, sizeof plan) == sizeof plan && plan.orders <= MAX_ORDERS &&
                 VG_(read)(fd, planned_orders, sizeof planned_orders) ==
                     (Int)(plan.orders * sizeof(Order));
    VG_(close)(fd);
    return whole;
}

/* A process keeps its id when it replaces its program. */
static Int create_report_file(void)
{
    for (UInt number = 0;; number++) {
        VG_(snprintf)(path, sizeof path, "%s/%d.%u", folder, VG_(getpid)(), number);
        SysRes made = VG_(open)(path, VKI_O_RDWR | VKI_O_CREAT | VKI_O_EXCL, 0600);
        if (!sr_isError(made))
            return sr_Res(made);
        if (sr_Err(made) != VKI_EEXIST)
            return -1;
    }
}

Bool exchange_open_report(void)
{
    if (report)
        return True;
    Int fd = create_report_file();
    if (fd < 0)
        return False;
    if (host_syscall(__NR_ftruncate, fd, sizeof(Report), 0, 0) == 0) {
        SysRes mapped = VG_(am_shared_mmap_file_float_valgrind)(
            VG_PGROUNDUP(sizeof(Report)), VKI_PROT_READ | VKI_PROT_WRITE, fd, 0);
        if (!sr_isError(mapped))
            report = (Report *)sr_Res(mapped);
    }
    VG_(close)(fd);
    return report != NULL;
}
