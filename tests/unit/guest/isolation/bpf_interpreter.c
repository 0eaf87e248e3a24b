#include "bpf_interpreter.h"

#include "unit.h"

#include <string.h>

uint32_t pr_evaluate_bpf(const struct sock_filter *program, const struct seccomp_data *call) {
    uint32_t accumulator = 0;
    for (const struct sock_filter *instruction = program;; instruction++) {
        switch (instruction->code) {
        case BPF_RET | BPF_K:
            return instruction->k;
        case BPF_LD | BPF_W | BPF_ABS:
            memcpy(&accumulator, (const char *)call + instruction->k, sizeof accumulator);
            break;
        case BPF_ALU | BPF_AND | BPF_K:
            accumulator &= instruction->k;
            break;
        case BPF_JMP | BPF_JA:
            instruction += instruction->k;
            break;
        case BPF_JMP | BPF_JEQ | BPF_K:
            instruction += accumulator == instruction->k ? instruction->jt : instruction->jf;
            break;
        case BPF_JMP | BPF_JGE | BPF_K:
            instruction += accumulator >= instruction->k ? instruction->jt : instruction->jf;
            break;
        case BPF_JMP | BPF_JGT | BPF_K:
            instruction += accumulator > instruction->k ? instruction->jt : instruction->jf;
            break;
        default:
            ck_abort_msg("unknown BPF opcode %#x", instruction->code);
        }
    }
}
