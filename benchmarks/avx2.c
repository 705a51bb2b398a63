/* Hides AVX-512, AVX-VNNI and AMX from a process, so that it can be timed as on a processor with AVX2 alone.
 * ONNX Runtime has no setting for that, so this traps the CPUID instruction. It needs Linux with `cpuid_fault` among
 * the flags in /proc/cpuinfo. Python's faulthandler takes the same signal, so give pytest `-p no:faulthandler`.
 *
 *     cc -shared -fPIC benchmarks/avx2.c -o avx2.so
 *     LD_PRELOAD=$PWD/avx2.so mmsong bench speed
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (info->si_code != SI_KERNEL || *(unsigned short *)r[REG_RIP] != 0xA20F) { /* A real fault. */
        signal(number, SIG_DFL);
        return;
    }
    unsigned leaf = r[REG_RAX], subleaf = r[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && subleaf == 0) b &= ~0xDC230000, c &= ~0x00005842, d &= ~0x03C0010C; /* AVX-512, AMX. */
    if (leaf == 7 && subleaf == 1) a = d = 0; /* AVX-VNNI and later extensions. */
    r[REG_RAX] = a, r[REG_RBX] = b, r[REG_RCX] = c, r[REG_RDX] = d, r[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
    if (allow_cpuid(0)) perror("CPUID cannot be trapped here"), exit(1);
}
