/* Finds the length and the fields of an x86-64 instruction. It needs nothing of Valgrind. */
#ifndef BACKSLICE_CACHE_DECODE_H
#define BACKSLICE_CACHE_DECODE_H

#include <stdbool.h>
#include <stdint.h>

enum { LONGEST_INSTRUCTION = 15 };

enum Prefix {
    PREFIX_66 = 1, /* this and the next two also stand for a VEX prefix's `pp` */
    PREFIX_F3 = 2,
    PREFIX_F2 = 4,
    PREFIX_67 = 8,
    PREFIX_LOCK = 16,
    PREFIX_FS = 32,
    PREFIX_GS = 64,
    PREFIX_FLAT_SEGMENT = 128 /* CS, DS, ES or SS, which change no address */
};

enum Encoding { ENCODING_LEGACY, ENCODING_VEX2, ENCODING_VEX3, ENCODING_EVEX, ENCODING_XOP };
enum OpcodeMap { MAP_PRIMARY, MAP_0F, MAP_0F38, MAP_0F3A };
enum RexBits { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, REX = 0x40 };

/* Each `_at` is an offset into `bytes`. */
typedef struct {
    const uint8_t *bytes;
    uint8_t length;
    uint8_t prefixes;
    uint8_t encoding;
    uint8_t rex;    /* also from a VEX prefix */
    uint8_t rex_at; /* of the REX or VEX prefix, if there is one */
    uint8_t vvvv;
    bool is_256_bits;
    uint8_t map;
    uint8_t opcode;
    uint8_t modrm_at; /* 0 for none */
    uint8_t modrm;
    uint8_t immediate_at;
} Instruction;

/* Reads at most `available` bytes. Returns false if they hold no whole instruction. */
bool decode(const uint8_t *bytes, unsigned available, Instruction *instruction);

static inline unsigned modrm_reg(const Instruction *i) { return i->modrm >> 3 & 7; }
static inline bool has_memory_operand(const Instruction *i) { return i->modrm_at && i->modrm < 0xc0; }
static inline bool is_rip_relative(const Instruction *i) { return i->modrm_at && (i->modrm & 0xc7) == 5; }
static inline uint64_t next_address(const Instruction *i) { return (uint64_t)i->bytes + i->length; }

static inline uint64_t rip_relative_address(const Instruction *i)
{
    return next_address(i) + *(const int32_t *)(i->bytes + i->modrm_at + 1);
}

/* Of a relative jump or call. */
static inline uint64_t branch_target(const Instruction *i)
{
    const uint8_t *offset = i->bytes + i->immediate_at;
    return next_address(i) +
           (i->length - i->immediate_at == 1 ? *(const int8_t *)offset : *(const int32_t *)offset);
}

#endif
