/* Nothing loads or relocates a vDSO, so it is one read-only segment whose addresses are its offsets. */
PHDRS {
    all PT_LOAD FLAGS(5) FILEHDR PHDRS;
    dynamic PT_DYNAMIC FLAGS(4);
    frames PT_GNU_EH_FRAME;
}

SECTIONS {
    . = SIZEOF_HEADERS;
    .hash : { *(.hash) } :all
    .gnu.hash : { *(.gnu.hash) }
    .dynsym : { *(.dynsym) }
    .dynstr : { *(.dynstr) }
    .gnu.version : { *(.gnu.version) }
    .gnu.version_d : { *(.gnu.version_d) }
    .dynamic : { *(.dynamic) } :all :dynamic
    .eh_frame_hdr : { *(.eh_frame_hdr) } :all :frames
    .eh_frame : { KEEP(*(.eh_frame)) } :all
    .text : { *(.text) }
    /DISCARD/ : { *(.note.*) *(.data) *(.bss) *(.sframe) }
}

VERSION {
    LINUX_2.6 { global: *; };
}
