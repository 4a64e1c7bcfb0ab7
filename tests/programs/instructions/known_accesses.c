/* known_accesses plain|avx2|avx512: runs instructions whose accesses are stated beside them, and
 * prints those, each as its address, size and direction. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Each adds a row to a table in the section `expected`. A base is an index into `bases`. */
__asm__(".intel_syntax noprefix\n"
        ".set DATA, 0; .set STACK, 1; .set LOCAL, 2; .set BASES, 3; .set LANES, 4\n"
        ".macro access base, offset, size, is_write\n"
        "    .pushsection .rodata.expected, \"a\"; .long \\base, \\offset, \\size, \\is_write\n"
        "    .popsection\n"
        ".endm\n"
        ".macro reads offset, size, base=DATA; access \\base, \\offset, \\size, 0; .endm\n"
        ".macro writes offset, size, base=DATA; access \\base, \\offset, \\size, 1; .endm\n"
        ".macro begin name\n"
        "    .pushsection .rodata.expected, \"a\"; .balign 4; \\name\\()_rows:; .popsection\n"
        "    .text; .type \\name, @function; \\name:; .cfi_startproc\n"
        "    mov [rip + bases + 8], rsp;         writes 8, 8, BASES\n"
        ".endm\n"
        ".macro end name\n"
        "    ret;                                reads 0, 8, STACK\n"
        "    .cfi_endproc; .size \\name, . - \\name; access 0, 0, 0, 0\n"
        ".endm\n"

        "begin plain\n"
        "    push rbx;                           writes -8, 8, STACK\n"
        "    mov ebx, 3\n"
        "    movzx eax, byte ptr [rdi + 1];      reads 1, 1\n"
        "    mov [rdi + rbx * 8 + 16], ax;       writes 40, 2\n"
        "    add rdi, 64\n"
        "    lea rdx, [rdi + 8]\n"
        "    inc dword ptr [rdx];                reads 72, 4; writes 72, 4\n"
        "    sub rdi, 64\n"
        "    lock xadd [rdi + 8], rax;           reads 8, 8; writes 8, 8\n"
        "    push qword ptr [rdi];               reads 0, 8; writes -16, 8, STACK\n"
        "    pop qword ptr [rsp - 24];           reads -16, 8, STACK; writes -32, 8, STACK\n"
        "    mov rsi, [rip + data + 128];        reads 128, 8\n"
        "    cmp dword ptr [rip + data + 4], 7;  reads 4, 4\n"
        "    movups [rip + data + 250], xmm0;    writes 250, 16\n"
        "    mov eax, fs:[local@tpoff + 4];      reads 4, 4, LOCAL\n"
        "    prefetcht0 [rdi + 512]\n"
        "    nop dword ptr [rax + rax]\n"
        "    fld tbyte ptr [rdi + 32];           reads 32, 10\n"
        "    fstp qword ptr [rdi + 48];          writes 48, 8\n"
        "    lea rax, [rip + 2f]\n"
        "    mov [rdi + 56], rax;                writes 56, 8\n"
        "    call [rdi + rbx * 8 + 32];          reads 56, 8; writes -16, 8, STACK\n"
        "    jmp 3f\n"
        "2:  push rbp;                           writes -24, 8, STACK\n"
        "    mov rbp, rsp\n"
        "    leave;                              reads -24, 8, STACK\n"
        "    ret;                                reads -16, 8, STACK\n"
        "3:  lea rsi, [rdi + 300]\n"
        "    mov ecx, 100\n"
        "    rep movsb;                          reads 300, 100; writes 0, 100\n"
        "    rep stosq\n" /* of none */
        "    lodsd;                              reads 400, 4\n"
        "    stosw;                              writes 100, 2\n"
        "    mov al, [rsi];                      reads 404, 1\n"
        "    mov ecx, 5\n"
        "    std\n"
        "    rep stosd;                          writes 86, 20\n"
        "    cld\n"
        "    lea rdi, [rip + data + 600]\n"
        "    mov byte ptr [rdi + 6], 9;          writes 606, 1\n"
        "    mov al, 9\n"
        "    mov ecx, 50\n"
        "    repne scasb;                        reads 600, 7\n"
        "    lea rbx, [rip + data + 512]\n"
        "    mov eax, 0x3c8\n"
        "    xlatb;                              reads 712, 1\n"
        "    mov edx, 1000\n"
        "    lock bts [rbx], rdx;                reads 632, 8; writes 632, 8\n"
        "    mov edx, -33\n"
        "    bt [rip + data + 512], edx;         reads 504, 4\n"
        "    btr [rbx + 2], dx;                  reads 508, 2; writes 508, 2\n"
        "    bt dword ptr [rbx], 100;            reads 512, 4\n"
        "    pop rbx;                            reads -8, 8, STACK\n"
        "end plain\n"

        "begin avx2\n"
        "    vmovdqu ymm9, [rip + lanes];        reads 0, 32, LANES\n"
        "    vmovdqu ymm10, [rip + lanes + 64];  reads 64, 32, LANES\n"
        "    vmaskmovps [rdi], ymm10, ymm0;      writes 0, 8; writes 12, 4; writes 28, 4\n"
        "    vpmaskmovq ymm0, ymm10, [rip + data];  reads 0, 16; reads 24, 8\n"
        "    vpgatherdd ymm0, [rdi + ymm9 * 4 + 512], ymm10\n"
        "        reads 532, 4; reads 500, 4; reads 512, 4; reads 552, 4\n"
        "    vpcmpeqd xmm1, xmm1, xmm1\n"
        "    vpmovsxdq ymm2, xmm9\n"
        "    vgatherqps xmm0, [rdi + ymm2 * 8 + 512], xmm1\n"
        "        reads 552, 4; reads 488, 4; reads 672, 4; reads 512, 4\n"
        "    vzeroupper\n"
        "end avx2\n"

        "begin avx512\n"
        "    vmovdqu64 zmm25, [rip + lanes];     reads 0, 64, LANES\n"
        "    movabs rax, 0x8000000f00000003\n"
        "    kmovq k1, rax\n"
        "    vmovdqu8 zmm0{k1}{z}, [rdi];        reads 0, 2; reads 32, 4; reads 63, 1\n"
        "    vaddps zmm0{k1}, zmm0, [rdi]{1to16};  reads 0, 4\n"
        "    vpermd zmm0{k1}, zmm0, [rdi];       reads 0, 64\n"
        "    mov eax, 0x8005\n"
        "    kmovw k2, eax\n"
        "    vmovups [rdi + 128]{k2}, zmm0;      writes 128, 4; writes 136, 4; writes 188, 4\n"
        "    vpmovzxbd zmm0{k2}, [rdi];          reads 0, 1; reads 2, 1; reads 15, 1\n"
        "    vcompressps [rdi + 64]{k2}, zmm0;   writes 64, 12\n"
        "    vpscatterdd [rdi + zmm25 * 4 + 512]{k2}, zmm0\n"
        "        writes 532, 4; writes 592, 4; writes 484, 4\n"
        "    vmovups zmm0{k2}, [rdi]\n" /* the scatter has emptied the mask */
        "    vzeroupper\n"
        "end avx512\n"
        ".att_syntax\n");

typedef struct Row {
    int32_t base, offset, size_bytes, is_write;
} Row;

extern const Row plain_rows[], avx2_rows[], avx512_rows[];
void plain(char *), avx2(char *), avx512(char *);

_Alignas(64) char data[1024];
_Thread_local int local[2];
const int32_t lanes[] = {5,  -3, 20, 0,  1, 2, 3, 10, 0, 0, 0, 0, 0, 0, 0, -7, /* then a mask */
                         -1, -1, 0,  -1, 0, 0, 0, -1};
const void *bases[5];

__attribute__((noipa)) static void traced(void (*function)(char *))
{
    function(data);
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    const char *name = argv[argc - 1];
    const Row *row = !strcmp(name, "plain")  ? plain_rows
                     : !strcmp(name, "avx2") ? avx2_rows
                                             : avx512_rows;
    memcpy(bases, (const void *[]){data, NULL, local, bases, lanes}, sizeof bases);
    traced(row == plain_rows ? plain : row == avx2_rows ? avx2 : avx512);
    for (; row->size_bytes; row++)
        printf("%lu %d %d\n", (uintptr_t)bases[row->base] + row->offset, row->size_bytes,
               row->is_write);
    return 0;
}
