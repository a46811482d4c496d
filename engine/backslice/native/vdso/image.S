/* Puts the linked vDSO into the tool, which a program may start where it cannot read our files. */
    .section .rodata
    .globl vdso_image, vdso_image_end
vdso_image:
    .incbin "vdso.so"
vdso_image_end:

    .section .note.GNU-stack, "", @progbits
