/* Lets Python ask the code cache's decoder about an instruction. */
#include "cache/classify.c"
#include "cache/decode.c"

int length_of(const uint8_t *bytes, unsigned available)
{
    Instruction instruction;
    return decode(bytes, available, &instruction) ? instruction.length : 0;
}

void describe(const uint8_t *bytes, unsigned available, long *facts)
{
    Instruction instruction;
    decode(bytes, available, &instruction);
    Kind kind = classify(&instruction);
    MemoryUse use = memory_use(&instruction);
    const long found[] = {kind == KIND_ON_VEX, kind >= KIND_BRANCH,   flag_use(&instruction),
                          use.operand,         use.operand_size,      use.stack,
                          use.elsewhere,       is_rip_relative(&instruction)};
    __builtin_memcpy(facts, found, sizeof found);
}
